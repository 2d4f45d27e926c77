score: 25
errors: [compile-error, output-format]
