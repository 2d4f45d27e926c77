#include "matrixmul.h"

// P = M N, in one block. The elements of all three are in device memory.
__global__ void MatrixMulKernel(Matrix M, Matrix N, Matrix P) {
    // Your code goes here.
}
