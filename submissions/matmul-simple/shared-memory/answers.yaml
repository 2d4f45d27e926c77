loads: 1 time
ratio: 3/32
