__global__ void without_tiles(const float* A, const float* B, float* C, size_t n) {
    size_t row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n || col >= n) return;
    float sum = 0.0f;
    for (size_t k = 0; k < n; ++k) sum += A[row * n + k] * B[k * n + col];
    C[row * n + col] = sum;
}

void matmul(const float* A, const float* B, float* C, unsigned int n, unsigned int block_dim) {
    unsigned int blocks = (n + block_dim - 1) / block_dim;
    without_tiles<<<dim3(blocks, blocks), dim3(block_dim, block_dim)>>>(A, B, C, n);
    cudaDeviceSynchronize();
}
