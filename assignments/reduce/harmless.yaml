# Mutants that keep full marks in `grader validate`, and why each does no harm.
"reduce_kernel: drop the guard tid == 0": Every thread then stores the same sum, which is no race.
