score: 0
errors: [out-of-bounds, wrong-answer, wrong-output]
