#include "multiply.cuh"

int main(int argc, char** argv) {
    int n = size_argument(argc, argv);
    Matrix A = read_matrix(stdin, n), B = read_matrix(stdin, n), C(A.size());
    std::FILE* data = argc == 4 ? std::fopen(argv[2], "w") : nullptr;
    std::FILE* result = argc == 4 ? std::fopen(argv[3], "w") : nullptr;
    if (!data || !result) {
        std::fprintf(stderr, "give n and two files that can be written\n");
        return 2;
    }
    write_matrix(data, A, n);
    write_matrix(data, B, n);
    multiply_on_device(A, B, C, n);
    write_matrix(result, C, n);
    write_matrix(stdout, C, n);
}
