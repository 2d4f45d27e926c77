# Mutants that keep full marks in `grader validate`, and why each does no harm.
"matmul_kernel: start < n becomes start <= n": The one more tile is guarded, so it holds zeros and adds nothing.
