# Write one number after the colon. Working can follow a #.

# What is your code's best-case time at n = 1024, in ms? The handout gives the model.
time:
