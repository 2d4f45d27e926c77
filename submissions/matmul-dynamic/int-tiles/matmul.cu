// The tiles hold ints, so fractions are lost.
#include "matmul.cuh"

__global__ void matmul_kernel(const float* A, const float* B, float* C, unsigned int n) {
    const unsigned int width = blockDim.x, tx = threadIdx.x, ty = threadIdx.y;
    extern __shared__ int tiles[];
    int *As = tiles, *Bs = tiles + width * width;
    unsigned int row = blockIdx.y * width + ty, col = blockIdx.x * width + tx;
    float sum = 0.0f;
    for (unsigned int start = 0; start < n; start += width) {
        As[ty * width + tx] = row < n && start + tx < n ? A[row * n + start + tx] : 0.0f;
        Bs[ty * width + tx] = start + ty < n && col < n ? B[(start + ty) * n + col] : 0.0f;
        __syncthreads();
        for (unsigned int k = 0; k < width; ++k) sum += As[ty * width + k] * Bs[k * width + tx];
        __syncthreads();
    }
    if (row < n && col < n) C[row * n + col] = sum;
}

__host__ void matmul(const float* A, const float* B, float* C, unsigned int n, unsigned int block_dim) {
    unsigned int blocks = (n + block_dim - 1) / block_dim;
    size_t shared_bytes = 2 * block_dim * block_dim * sizeof(float);
    matmul_kernel<<<dim3(blocks, blocks), dim3(block_dim, block_dim), shared_bytes>>>(A, B, C, n);
    cudaDeviceSynchronize();
}
