score: 59
errors: [race, wrong-output]
