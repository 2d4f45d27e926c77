loads: 16
ratio: 33/32
