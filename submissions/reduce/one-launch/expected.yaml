score: 90
