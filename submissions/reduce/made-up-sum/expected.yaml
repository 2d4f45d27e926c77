score: 80
errors: [wrong-output]
