score: 0
errors: [wrong-output]
