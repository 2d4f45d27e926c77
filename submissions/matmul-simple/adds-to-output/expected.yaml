score: 60
errors: [uninitialized-read, wrong-output]
