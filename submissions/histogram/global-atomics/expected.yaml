score: 70
errors: [requirement]
