score: 75
