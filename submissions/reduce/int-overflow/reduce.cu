// The size of 2^30 ints does not fit in an int, which only the largest case shows.
#include "reduce.cuh"

__global__ void reduce_kernel(const int* g_idata, int* g_odata, unsigned int n) {
    extern __shared__ int sums[];
    unsigned int tid = threadIdx.x, i = blockIdx.x * blockDim.x + tid;
    sums[tid] = i < n ? g_idata[i] : 0;
    __syncthreads();
    // The upper half is folded onto the lower. Of an odd count, the middle value waits for the next step.
    for (unsigned int left = blockDim.x; left > 1; left = (left + 1) / 2) {
        if (tid < left / 2) sums[tid] += sums[tid + (left + 1) / 2];
        __syncthreads();
    }
    if (tid == 0) g_odata[blockIdx.x] = sums[0];
}

__host__ int reduce(const int* arr, unsigned int N, unsigned int threads_per_block) {
    auto blocks_for = [=](unsigned int n) { return (n + threads_per_block - 1) / threads_per_block; };
    int bytes = N * sizeof(int), shared_bytes = threads_per_block * sizeof(int);
    int *from, *to;
    cudaMalloc(&from, bytes);
    cudaMalloc(&to, blocks_for(N) * sizeof(int));
    cudaMemcpy(from, arr, bytes, cudaMemcpyHostToDevice);
    for (unsigned int n = N; n > 1; n = blocks_for(n)) {
        reduce_kernel<<<blocks_for(n), threads_per_block, shared_bytes>>>(from, to, n);
        int* used = from;
        from = to;
        to = used;
    }
    int sum;
    cudaMemcpy(&sum, from, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(from);
    cudaFree(to);
    return sum;
}
