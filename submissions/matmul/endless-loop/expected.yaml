score: 60
errors: [timeout]
