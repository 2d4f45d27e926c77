# Mutants that keep full marks in `grader validate`, and why each does no harm.
"MatrixMulKernel: drop the guard row >= P.height": &exact The one block is exactly as large as P, so no thread is outside it.
"MatrixMulKernel: row >= P.height becomes row > P.height": *exact
"MatrixMulKernel: drop the guard col >= P.width": *exact
"MatrixMulKernel: col >= P.width becomes col > P.width": *exact
