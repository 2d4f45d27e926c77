score: 62.5
errors: [out-of-bounds, wrong-output]
