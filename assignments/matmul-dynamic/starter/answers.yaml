# Which block_dim is the fastest at the largest n that you timed?
best_block_dim:

# How does your time compare with that of a kernel without tiles, and why? Indent the answer by two spaces.
against_naive: |

# How does it compare with a serial loop on the CPU, and why?
against_serial: |
