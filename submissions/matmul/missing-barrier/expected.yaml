score: 63.33
errors: [race, wrong-output]
