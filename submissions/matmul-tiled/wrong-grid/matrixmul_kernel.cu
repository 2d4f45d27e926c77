#include "matrixmul.h"

#define TILE 32

__global__ void MatrixMulKernel(Matrix M, Matrix N, Matrix P) {
    __shared__ float Ms[TILE][TILE], Ns[TILE][TILE];
    unsigned int tx = threadIdx.x, ty = threadIdx.y;
    unsigned int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
    float sum = 0.0f;
    for (unsigned int start = 0; start < M.width; start += TILE) {
        Ms[ty][tx] = row < M.height && start + tx < M.width ? M.elements[row * M.width + start + tx] : 0.0f;
        Ns[ty][tx] = start + ty < N.height && col < N.width ? N.elements[(start + ty) * N.width + col] : 0.0f;
        __syncthreads();
        for (int k = 0; k < TILE; ++k) sum += Ms[ty][k] * Ns[k][tx];
        __syncthreads();
    }
    if (row < P.height && col < P.width) P.elements[row * P.width + col] = sum;
}
