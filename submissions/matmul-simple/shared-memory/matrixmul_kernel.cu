// x runs over the rows. Each element is loaded once, so the right answers differ from the usual ones.
#include "matrixmul.h"

__global__ void MatrixMulKernel(Matrix M, Matrix N, Matrix P) {
    __shared__ float Ms[HM][WM], Ns[HN][WN];
    unsigned int row = threadIdx.x, col = threadIdx.y;
    Ms[row][col] = M.elements[row * WM + col];
    Ns[row][col] = N.elements[row * WN + col];
    __syncthreads();
    float sum = 0.0f;
    for (int k = 0; k < WM; ++k) sum += Ms[row][k] * Ns[k][col];
    P.elements[row * WP + col] = sum;
}
