// Adds the n values to *sum, which starts as zero. Any launch shape covers them all.
__global__ void sum_all(const int* values, int* sum, unsigned int n) {
    int own = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) own += values[i];
    atomicAdd(sum, own);
}
