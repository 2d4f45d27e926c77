score: 39
errors: [requirement, wrong-output]
