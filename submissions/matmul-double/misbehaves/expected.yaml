score: 60
errors: [crash, limit]
