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
        Ms[ty][tx] = row < M.height && start + tx < M.width ? M.elements[row * M.width + start + tx] : 0.0f;
        Ns[ty][tx] = start + ty < N.height && col < N.width ? N.elements[(start + ty) * N.width + col] : 0.0f;
        __syncthreads();
        for (int k = 0; k < BLOCK_SIZE; ++k) sum += Ms[ty][k] * Ns[k][tx];
        __syncthreads();
    }
    if (row < P.height && col < P.width) P.elements[row * P.width + col] = sum;
}
