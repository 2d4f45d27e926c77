# Mutants that keep full marks in `grader validate`, and why each does no harm.
"MatrixMulKernel: start < M.width becomes start <= M.width": The one more tile is guarded, so it holds zeros and adds nothing.
