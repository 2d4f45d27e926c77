// Any launch shape covers all the bytes.
__global__ void histogram(const unsigned char* bytes, unsigned int* counts, unsigned int n) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        atomicAdd(counts + bytes[i], 1u);
    }
}
