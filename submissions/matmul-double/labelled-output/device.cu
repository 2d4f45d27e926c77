#include "multiply.cuh"

int main(int argc, char** argv) {
    int n = size_argument(argc, argv);
    Matrix A = read_matrix(stdin, n), B = read_matrix(stdin, n), C(A.size());
    multiply_on_device(A, B, C, n);
    write_matrix(stdout, C, n);
}
