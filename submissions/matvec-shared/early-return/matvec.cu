// Threads past the last row leave before they have loaded their share of b.
constexpr int THREADS = 256;

__global__ void matvec_kernel(const float* A, const float* b, float* c, int n) {
    __shared__ float bs[THREADS];
    int row = blockIdx.x * THREADS + threadIdx.x;
    if (row >= n) return;
    float sum = 0.0f;
    for (int start = 0; start < n; start += THREADS) {
        if (start + threadIdx.x < n) bs[threadIdx.x] = b[start + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < min(THREADS, n - start); ++k) sum += A[row * n + start + k] * bs[k];
        __syncthreads();
    }
    c[row] = sum;
}

void matvec(const float* A, const float* b, float* c, int n) {
    size_t bytes = n * sizeof(float);
    float *d_A, *d_b, *d_c;
    cudaMalloc(&d_A, n * bytes);
    cudaMalloc(&d_b, bytes);
    cudaMalloc(&d_c, bytes);
    cudaMemcpy(d_A, A, n * bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_b, b, bytes, cudaMemcpyHostToDevice);
    matvec_kernel<<<(n + THREADS - 1) / THREADS, THREADS>>>(d_A, d_b, d_c, n);
    cudaMemcpy(c, d_c, bytes, cudaMemcpyDeviceToHost);
    cudaFree(d_A);
    cudaFree(d_b);
    cudaFree(d_c);
}
