score: 0
errors: [wrong-signature]
