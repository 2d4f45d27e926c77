#include "matrix_io.h"

int main(int argc, char** argv) {
    int n = size_argument(argc, argv);
    Matrix A = read_matrix(stdin, n), B = read_matrix(stdin, n), C(A.size());
    // Your code goes here: C = A B, on the device.
    write_matrix(stdout, C, n);
}
