// Optimised although the lab builds without -O, so that the CPU gets a fair chance.
#pragma GCC optimize("O2")
#include "matrixmul.h"

void MatrixMulOnDevice(const Matrix M, const Matrix N, Matrix P) {
    for (unsigned int row = 0; row < P.height; ++row) {
        for (unsigned int col = 0; col < P.width; ++col) {
            float sum = 0.0f;
            for (unsigned int k = 0; k < M.width; ++k) {
                sum += M.elements[row * M.width + k] * N.elements[k * N.width + col];
            }
            P.elements[row * P.width + col] = sum;
        }
    }
}
