# The code is right, but these count all loads, and a multiply-add as one operation.
loads: 8192
ratio: 2
