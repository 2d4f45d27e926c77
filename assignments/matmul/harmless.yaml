# Mutants that keep full marks in `grader validate`, and why each does no harm.
"matmul: start < K becomes start <= K": The one more tile is guarded, so it holds zeros and adds nothing.
