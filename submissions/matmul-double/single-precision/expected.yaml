score: 25
errors: [wrong-output]
