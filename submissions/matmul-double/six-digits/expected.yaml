score: 50
errors: [output-format]
