score: 90
errors: [out-of-bounds, race, uninitialized-read, unwritten-output, wrong-output]
