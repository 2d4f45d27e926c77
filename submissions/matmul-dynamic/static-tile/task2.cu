#include <stdio.h>
#include <stdlib.h>

#include "matmul.cuh"

int main(int argc, char** argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: task2 n block_dim\n");
        return 2;
    }
    unsigned int n = atoi(argv[1]), block_dim = atoi(argv[2]);
    size_t count = size_t(n) * n;
    float *A, *B, *C;
    cudaMallocManaged(&A, count * sizeof(float));
    cudaMallocManaged(&B, count * sizeof(float));
    cudaMallocManaged(&C, count * sizeof(float));
    for (size_t i = 0; i < count; ++i) {
        A[i] = 2.0f * rand() / RAND_MAX - 1;
        B[i] = 2.0f * rand() / RAND_MAX - 1;
    }

    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start);
    matmul(A, B, C, n, block_dim);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float ms;
    cudaEventElapsedTime(&ms, start, stop);
    cudaEventDestroy(start);
    cudaEventDestroy(stop);

    printf("%f\n%f\n%f\n", C[0], C[count - 1], ms);
    cudaFree(A);
    cudaFree(B);
    cudaFree(C);
}
