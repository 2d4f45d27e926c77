score: 60
errors: [timeout, wrong-output]
