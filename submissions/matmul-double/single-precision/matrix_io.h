#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

using Matrix = std::vector<double>;  // n x n, row-major

inline int size_argument(int argc, char** argv) {
    int n = argc > 1 ? std::atoi(argv[1]) : 0;
    if (n > 0) return n;
    std::fprintf(stderr, "the first argument must be the size n\n");
    std::exit(2);
}

inline Matrix read_matrix(std::FILE* file, int n) {
    Matrix matrix(std::size_t(n) * n);
    for (double& value : matrix) {
        if (std::fscanf(file, "%lf", &value) == 1) continue;
        std::fprintf(stderr, "the input has too few numbers\n");
        std::exit(1);
    }
    return matrix;
}

// 17 digits give back exactly the same double.
inline void write_matrix(std::FILE* file, const Matrix& matrix, int n) {
    for (std::size_t i = 0; i < matrix.size(); ++i) std::fprintf(file, "%.17g%c", matrix[i], (i + 1) % n ? ' ' : '\n');
}
