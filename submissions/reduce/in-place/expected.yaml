score: 55
errors: [race]
