score: 30
errors: [wrong-output]
