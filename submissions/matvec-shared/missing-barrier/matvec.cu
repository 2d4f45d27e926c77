// A thread may read b from shared memory before another has stored it.
__global__ void matvec_kernel(const float* A, const float* b, float* c, int n) {
    __shared__ float bs[1024];
    int row = threadIdx.x;
    bs[row] = b[row];
    float sum = 0.0f;
    for (int k = 0; k < n; ++k) sum += A[row * n + k] * bs[k];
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
    matvec_kernel<<<1, n>>>(d_A, d_b, d_c, n);
    cudaMemcpy(c, d_c, bytes, cudaMemcpyDeviceToHost);
    cudaFree(d_A);
    cudaFree(d_b);
    cudaFree(d_c);
}
