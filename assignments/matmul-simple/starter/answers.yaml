# Write one number or fraction after each colon. Working can follow a #.

# How many times does your kernel load each element of the input matrices from global memory?
loads:

# What is the ratio of one thread's global memory accesses to its floating-point operations?
ratio:
