loads: 0
ratio: 0
