time: 0.468
