score: 80
errors: [requirement]
