#include <cutil.h>

#include "matrixmul_kernel.cu"

extern "C" void computeGold(float*, const float*, const float*, unsigned int, unsigned int, unsigned int);

size_t Bytes(Matrix matrix) { return sizeof(float) * matrix.width * matrix.height; }

// The device's copy is padded with zeros to whole tiles.
Matrix OnDevice(Matrix matrix) {
    Matrix padded = {(matrix.width + TILE - 1) / TILE * TILE, (matrix.height + TILE - 1) / TILE * TILE};
    cudaMalloc(&padded.elements, Bytes(padded));
    cudaMemset(padded.elements, 0, Bytes(padded));
    return padded;
}

void Copy(Matrix to, Matrix from) {
    cudaMemcpy2D(to.elements, to.width * sizeof(float), from.elements, from.width * sizeof(float),
                 min(to.width, from.width) * sizeof(float), min(to.height, from.height), cudaMemcpyDefault);
}

void MatrixMulOnDevice(const Matrix M, const Matrix N, Matrix P) {
    Matrix Md = OnDevice(M), Nd = OnDevice(N), Pd = OnDevice(P);
    Copy(Md, M);
    Copy(Nd, N);
    MatrixMulKernel<<<dim3(Pd.width / TILE, Pd.height / TILE), dim3(TILE, TILE)>>>(Md, Nd, Pd);
    Copy(P, Pd);
    cudaFree(Md.elements);
    cudaFree(Nd.elements);
    cudaFree(Pd.elements);
}

Matrix Zeros(unsigned int height, unsigned int width) {
    return {width, height, width, (float*)calloc(width * height, sizeof(float))};
}

void Randomize(Matrix matrix) {
    for (unsigned int i = 0; i < matrix.width * matrix.height; ++i) matrix.elements[i] = rand() / float(RAND_MAX);
}

bool Read(const char* path, Matrix matrix) {
    unsigned int count = matrix.width * matrix.height;
    return cutReadFilef(path, &matrix.elements, &count);
}

int main(int argc, char** argv) {
    const bool from_files = argc >= 4;
    int sizes[3] = {1 + rand() % 250, 1 + rand() % 250, 1 + rand() % 250};  // M.height, M.width, N.width
    int* into = sizes;
    unsigned int count = 3;
    if (from_files && !cutReadFilei(argv[1], &into, &count)) {
        fprintf(stderr, "%s should hold three sizes\n", argv[1]);
        return 1;
    }
    Matrix M = Zeros(sizes[0], sizes[1]), N = Zeros(sizes[1], sizes[2]), P = Zeros(sizes[0], sizes[2]);
    if (!from_files) {
        Randomize(M);
        Randomize(N);
    } else if (!Read(argv[2], M) || !Read(argv[3], N)) {
        fprintf(stderr, "%s or %s does not match the sizes\n", argv[2], argv[3]);
        return 1;
    }
    MatrixMulOnDevice(M, N, P);

    Matrix gold = Zeros(P.height, P.width);
    computeGold(gold.elements, M.elements, N.elements, M.height, M.width, N.width);
    printf("Test %s\n", cutComparefe(gold.elements, P.elements, P.width * P.height, 0.0001f) ? "PASSED" : "FAILED");
    if (argc == 2 || argc == 5) cutWriteFilef(argv[argc - 1], P.elements, P.width * P.height, 0.0001f);
}
