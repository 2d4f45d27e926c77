score: 0
errors: [race, wrong-output]
