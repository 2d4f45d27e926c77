score: 26.67
errors: [wrong-output, out-of-bounds]
