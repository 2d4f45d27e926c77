// Right at any shape, since the wrapper pads the matrices, but its tile is always 32 wide.
#include "matrixmul.h"

#define TILE 32

__global__ void MatrixMulKernel(Matrix M, Matrix N, Matrix P) {
    __shared__ float Ms[TILE][TILE], Ns[TILE][TILE];
    unsigned int tx = threadIdx.x, ty = threadIdx.y;
    unsigned int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
    float sum = 0.0f;
    for (unsigned int start = 0; start < M.width; start += TILE) {
        Ms[ty][tx] = M.elements[row * M.width + start + tx];
        Ns[ty][tx] = N.elements[(start + ty) * N.width + col];
        __syncthreads();
        for (int k = 0; k < TILE; ++k) sum += Ms[ty][k] * Ns[k][tx];
        __syncthreads();
    }
    P.elements[row * P.width + col] = sum;
}
