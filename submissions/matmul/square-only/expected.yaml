score: 0
errors: [wrong-output, out-of-bounds]
