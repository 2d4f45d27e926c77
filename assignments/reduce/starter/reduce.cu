#include "reduce.cuh"

__global__ void reduce_kernel(const int* g_idata, int* g_odata, unsigned int n) {
    // Your code goes here.
}

__host__ int reduce(const int* arr, unsigned int N, unsigned int threads_per_block) {
    // Your code goes here: allocate, copy in, launch until one value is left, copy it back, free.
    return 0;
}
