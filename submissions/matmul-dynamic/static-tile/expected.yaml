score: 47.5
errors: [out-of-bounds, requirement, wrong-output]
