// Threads that meet the same value lose updates.
__global__ void histogram(const unsigned char* bytes, unsigned int* counts, unsigned int n) {
    __shared__ unsigned int own[256];
    for (int value = threadIdx.x; value < 256; value += blockDim.x) own[value] = 0;
    __syncthreads();
    for (unsigned int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        ++own[bytes[i]];
    }
    __syncthreads();
    for (int value = threadIdx.x; value < 256; value += blockDim.x) atomicAdd(&counts[value], own[value]);
}
