score: 59
errors: [race, uninitialized-read, wrong-output]
