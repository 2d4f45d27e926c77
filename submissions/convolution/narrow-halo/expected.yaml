score: 85
errors: [uninitialized-read, wrong-output]
