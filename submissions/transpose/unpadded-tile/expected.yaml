score: 85
errors: [requirement]
