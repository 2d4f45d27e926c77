score: 11.25
errors: [race, wrong-output]
