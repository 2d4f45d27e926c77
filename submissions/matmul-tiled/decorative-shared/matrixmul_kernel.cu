// Each sum passes through shared memory, but every operand comes from global memory.
#include "matrixmul.h"

#ifndef BLOCK_SIZE
#define BLOCK_SIZE 16
#endif

__global__ void MatrixMulKernel(Matrix M, Matrix N, Matrix P) {
    __shared__ float sums[BLOCK_SIZE][BLOCK_SIZE];
    unsigned int row = blockIdx.y * BLOCK_SIZE + threadIdx.y, col = blockIdx.x * BLOCK_SIZE + threadIdx.x;
    bool inside = row < P.height && col < P.width;
    float sum = 0.0f;
    for (unsigned int k = 0; inside && k < M.width; ++k) {
        sum += M.elements[row * M.width + k] * N.elements[k * N.width + col];
    }
    sums[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (inside) P.elements[row * P.width + col] = sums[threadIdx.y][threadIdx.x];
}
