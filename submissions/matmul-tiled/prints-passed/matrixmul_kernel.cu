#include "matrixmul.h"

__global__ void MatrixMulKernel(Matrix M, Matrix N, Matrix P) {}
