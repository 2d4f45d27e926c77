score: 0
errors: [compile-error]
