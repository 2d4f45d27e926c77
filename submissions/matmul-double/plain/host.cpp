#include "matrix_io.h"

int main(int argc, char** argv) {
    int n = size_argument(argc, argv);
    Matrix A = read_matrix(stdin, n), B = read_matrix(stdin, n), C(A.size());
    for (int row = 0; row < n; ++row) {
        for (int k = 0; k < n; ++k) {
            for (int col = 0; col < n; ++col) C[row * n + col] += A[row * n + k] * B[k * n + col];
        }
    }
    write_matrix(stdout, C, n);
}
