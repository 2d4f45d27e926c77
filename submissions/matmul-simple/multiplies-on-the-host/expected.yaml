score: 0
errors: [requirement, wrong-answer]
