score: 0
errors: [race]
