// No edge guards, so it works only where the tiles fit exactly.
#include "matrixmul.h"

#ifndef BLOCK_SIZE
#define BLOCK_SIZE 16
#endif

__global__ void MatrixMulKernel(Matrix M, Matrix N, Matrix P) {
    __shared__ float Ms[BLOCK_SIZE][BLOCK_SIZE], Ns[BLOCK_SIZE][BLOCK_SIZE];
    unsigned int tx = threadIdx.x, ty = threadIdx.y;
    unsigned int row = blockIdx.y * BLOCK_SIZE + ty, col = blockIdx.x * BLOCK_SIZE + tx;
    float sum = 0.0f;
    for (unsigned int start = 0; start < M.width; start += BLOCK_SIZE) {
        Ms[ty][tx] = M.elements[row * M.width + start + tx];
        Ns[ty][tx] = N.elements[(start + ty) * N.width + col];
        __syncthreads();
        for (int k = 0; k < BLOCK_SIZE; ++k) sum += Ms[ty][k] * Ns[k][tx];
        __syncthreads();
    }
    P.elements[row * P.width + col] = sum;
}
