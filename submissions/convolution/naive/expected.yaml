score: 75
errors: [requirement]
