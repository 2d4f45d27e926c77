score: 60
errors: [out-of-bounds, race, wrong-output]
