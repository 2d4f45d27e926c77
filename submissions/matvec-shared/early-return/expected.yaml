score: 94
errors: [uninitialized-read, wrong-output]
warnings: [barrier-divergence]
