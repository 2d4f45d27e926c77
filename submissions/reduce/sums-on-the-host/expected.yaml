score: 15
errors: [requirement]
