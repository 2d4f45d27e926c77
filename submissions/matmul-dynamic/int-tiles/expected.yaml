score: 10
errors: [wrong-output]
