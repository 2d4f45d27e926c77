score: 80
errors: [out-of-bounds]
