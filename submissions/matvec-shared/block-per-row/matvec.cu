// The values are right, but it takes 32 threads for each row. The question is unanswered.
__global__ void matvec_kernel(const float* A, const float* b, float* c, int n) {
    __shared__ float bs[1024];
    for (int k = threadIdx.x; k < n; k += 32) bs[k] = b[k];
    __syncthreads();
    float sum = 0.0f;
    for (int k = threadIdx.x; k < n; k += 32) sum += A[blockIdx.x * n + k] * bs[k];
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(0xffffffff, sum, step);
    if (threadIdx.x == 0) c[blockIdx.x] = sum;
}

void matvec(const float* A, const float* b, float* c, int n) {
    size_t bytes = n * sizeof(float);
    float *d_A, *d_b, *d_c;
    cudaMalloc(&d_A, n * bytes);
    cudaMalloc(&d_b, bytes);
    cudaMalloc(&d_c, bytes);
    cudaMemcpy(d_A, A, n * bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(d_b, b, bytes, cudaMemcpyHostToDevice);
    matvec_kernel<<<n, 32>>>(d_A, d_b, d_c, n);
    cudaMemcpy(c, d_c, bytes, cudaMemcpyDeviceToHost);
    cudaFree(d_A);
    cudaFree(d_b);
    cudaFree(d_c);
}
