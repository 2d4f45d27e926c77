#include "matrix_io.h"

int main(int argc, char** argv) {
    int n = size_argument(argc, argv);
    Matrix A = read_matrix(stdin, n), B = read_matrix(stdin, n), C(A.size());
    // Your code goes here: store A and B in the file argv[2], compute C = A B on the device,
    // and store C in the file argv[3].
    write_matrix(stdout, C, n);
}
