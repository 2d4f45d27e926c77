score: 50
errors: [launch-error, unwritten-output]
