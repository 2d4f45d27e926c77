// It prints N, which is not what reduce returned.
#include <stdio.h>
#include <stdlib.h>

#include "reduce.cuh"

int main(int argc, char** argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: task1 N threads_per_block\n");
        return 2;
    }
    unsigned int N = atoi(argv[1]), threads_per_block = atoi(argv[2]);
    int* arr = new int[N];
    for (unsigned int i = 0; i < N; ++i) arr[i] = rand() % 21 - 10;

    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start);
    reduce(arr, N, threads_per_block);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    float ms;
    cudaEventElapsedTime(&ms, start, stop);
    cudaEventDestroy(start);
    cudaEventDestroy(stop);

    printf("%d\n%f\n", N, ms);
    delete[] arr;
}
