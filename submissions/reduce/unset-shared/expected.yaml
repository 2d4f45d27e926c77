score: 57.5
errors: [uninitialized-read, wrong-output]
