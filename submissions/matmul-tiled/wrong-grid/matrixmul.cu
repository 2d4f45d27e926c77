// The grid's width follows M's, not P's.
#include <cutil.h>

#include "matrixmul_kernel.cu"

extern "C" void computeGold(float*, const float*, const float*, unsigned int, unsigned int, unsigned int);

size_t Bytes(Matrix matrix) { return sizeof(float) * matrix.width * matrix.height; }

Matrix OnDevice(Matrix matrix) {
    cudaMalloc(&matrix.elements, Bytes(matrix));
    return matrix;
}

void MatrixMulOnDevice(const Matrix M, const Matrix N, Matrix P) {
    Matrix Md = OnDevice(M), Nd = OnDevice(N), Pd = OnDevice(P);
    cudaMemcpy(Md.elements, M.elements, Bytes(M), cudaMemcpyHostToDevice);
    cudaMemcpy(Nd.elements, N.elements, Bytes(N), cudaMemcpyHostToDevice);
    dim3 grid((M.width + TILE - 1) / TILE, (P.height + TILE - 1) / TILE);
    MatrixMulKernel<<<grid, dim3(TILE, TILE)>>>(Md, Nd, Pd);
    cudaMemcpy(P.elements, Pd.elements, Bytes(P), cudaMemcpyDeviceToHost);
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
