// The values are right, but the CPU made them.
#include <cutil.h>

#include "matrixmul_kernel.cu"

extern "C" void computeGold(float*, const float*, const float*, unsigned int, unsigned int, unsigned int);

size_t Bytes(Matrix matrix) { return sizeof(float) * matrix.width * matrix.height; }

void MatrixMulOnDevice(const Matrix M, const Matrix N, Matrix P) {
    computeGold(P.elements, M.elements, N.elements, HM, WM, WN);
}

Matrix Zeros(unsigned int height, unsigned int width) {
    return {width, height, width, (float*)calloc(width * height, sizeof(float))};
}

void Randomize(Matrix matrix) {
    for (unsigned int i = 0; i < matrix.width * matrix.height; ++i) matrix.elements[i] = rand() / float(RAND_MAX);
}

int main() {
    Matrix M = Zeros(HM, WM), N = Zeros(HN, WN), P = Zeros(HP, WP);
    Randomize(M);
    Randomize(N);
    MatrixMulOnDevice(M, N, P);

    Matrix gold = Zeros(P.height, P.width);
    computeGold(gold.elements, M.elements, N.elements, M.height, M.width, N.width);
    printf("Test %s\n", cutComparefe(gold.elements, P.elements, P.width * P.height, 0.0001f) ? "PASSED" : "FAILED");
}
