score: 100
