score: 50
errors: [requirement]
