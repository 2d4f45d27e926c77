// A thread loads several values, and the blocks add their sums atomically.
#include "reduce.cuh"

__global__ void reduce_kernel(const int* g_idata, int* g_odata, unsigned int n) {
    extern __shared__ int sums[];
    unsigned int tid = threadIdx.x;
    int own = 0;
    for (unsigned int i = blockIdx.x * blockDim.x + tid; i < n; i += gridDim.x * blockDim.x) own += g_idata[i];
    sums[tid] = own;
    __syncthreads();
    // The upper half is folded onto the lower. Of an odd count, the middle value waits for the next step.
    for (unsigned int left = blockDim.x; left > 1; left = (left + 1) / 2) {
        if (tid < left / 2) sums[tid] += sums[tid + (left + 1) / 2];
        __syncthreads();
    }
    if (tid == 0) atomicAdd(g_odata, sums[0]);
}

__host__ int reduce(const int* arr, unsigned int N, unsigned int threads_per_block) {
    int *from, *to;
    cudaMalloc(&from, N * sizeof(int));
    cudaMalloc(&to, sizeof(int));
    cudaMemcpy(from, arr, N * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemset(to, 0, sizeof(int));
    unsigned int blocks = min(N / (4 * threads_per_block) + 1, 1024);
    reduce_kernel<<<blocks, threads_per_block, threads_per_block * sizeof(int)>>>(from, to, N);
    int sum;
    cudaMemcpy(&sum, to, sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(from);
    cudaFree(to);
    return sum;
}
