score: 50
errors: [uninitialized-read, wrong-output]
