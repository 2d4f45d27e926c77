score: 75
errors: [requirement, wrong-answer]
