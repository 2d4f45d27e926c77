score: 87.5
errors: [out-of-bounds]
