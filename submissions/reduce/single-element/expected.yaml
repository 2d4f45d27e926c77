score: 85
errors: [wrong-output]
