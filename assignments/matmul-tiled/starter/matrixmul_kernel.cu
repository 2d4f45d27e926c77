#include "matrixmul.h"

#ifndef BLOCK_SIZE
#define BLOCK_SIZE 16
#endif

// P = M N, through tiles of BLOCK_SIZE x BLOCK_SIZE in shared memory. The elements are in device memory.
__global__ void MatrixMulKernel(Matrix M, Matrix N, Matrix P) {
    // Your code goes here.
}
