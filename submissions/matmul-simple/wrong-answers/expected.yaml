score: 80
errors: [wrong-answer]
