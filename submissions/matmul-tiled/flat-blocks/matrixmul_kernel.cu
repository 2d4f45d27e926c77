// One-dimensional blocks, and a last tile that is cut short, not padded with zeros.
#include "matrixmul.h"

#ifndef BLOCK_SIZE
#define BLOCK_SIZE 16
#endif

__global__ void MatrixMulKernel(Matrix M, Matrix N, Matrix P) {
    __shared__ float Ms[BLOCK_SIZE][BLOCK_SIZE], Ns[BLOCK_SIZE][BLOCK_SIZE];
    unsigned int tx = threadIdx.x % BLOCK_SIZE, ty = threadIdx.x / BLOCK_SIZE;
    unsigned int row = blockIdx.y * BLOCK_SIZE + ty, col = blockIdx.x * BLOCK_SIZE + tx;
    float sum = 0.0f;
    for (unsigned int start = 0; start < M.width; start += BLOCK_SIZE) {
        if (row < M.height && start + tx < M.width) Ms[ty][tx] = M.elements[row * M.width + start + tx];
        if (start + ty < N.height && col < N.width) Ns[ty][tx] = N.elements[(start + ty) * N.width + col];
        __syncthreads();
        for (int k = 0; k < BLOCK_SIZE && start + k < M.width; ++k) sum += Ms[ty][k] * Ns[k][tx];
        __syncthreads();
    }
    if (row < P.height && col < P.width) P.elements[row * P.width + col] = sum;
}
