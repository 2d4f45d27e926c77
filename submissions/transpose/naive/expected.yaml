score: 60
errors: [requirement]
