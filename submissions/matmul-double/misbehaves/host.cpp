// It crashes, gives up, or prints without end, each at one size. The other sizes still count.
#include "matrix_io.h"

int main(int argc, char** argv) {
    int n = size_argument(argc, argv);
    Matrix A = read_matrix(stdin, n), B = read_matrix(stdin, n), C(A.size());
    if (n == 1) std::abort();
    if (n == 3) std::exit(3);
    while (n == 32) std::puts("still working on it, please wait");
    for (int row = 0; row < n; ++row) {
        for (int k = 0; k < n; ++k) {
            for (int col = 0; col < n; ++col) C[row * n + col] += A[row * n + k] * B[k * n + col];
        }
    }
    write_matrix(stdout, C, n);
}
