// Right, but every byte costs an atomic operation on global memory.
__global__ void histogram(const unsigned char* bytes, unsigned int* counts, unsigned int n) {
    for (unsigned int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        atomicAdd(&counts[bytes[i]], 1);
    }
}
