score: 0
errors: [output-format, requirement, wrong-output]
