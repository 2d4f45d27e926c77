score: 58
errors: [wrong-output]
