#include "matrixmul.h"

__global__ void MatrixMulKernel(Matrix M, Matrix N, Matrix P) {
    unsigned int row = threadIdx.y, col = threadIdx.x;
    if (row >= P.height || col >= P.width) return;
    float sum = 0.0f;
    for (unsigned int k = 0; k < M.width; ++k) sum += M.elements[row * M.width + k] * N.elements[k * N.width + col];
    P.elements[row * P.width + col] = sum;
}
