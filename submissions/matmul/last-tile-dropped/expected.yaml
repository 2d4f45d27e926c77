score: 60
errors: [wrong-output]
