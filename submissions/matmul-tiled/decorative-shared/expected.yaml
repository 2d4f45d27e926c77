score: 90
errors: [requirement]
