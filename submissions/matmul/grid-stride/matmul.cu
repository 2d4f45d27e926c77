// A flat, strided loop over C that sums backwards, with C linkage.
extern "C" __global__ void matmul(const float* __restrict__ A, const float* __restrict__ B,
                                  float* __restrict__ C, int M, int N, int K) {
    int block_threads = blockDim.x * blockDim.y;
    int first = (blockIdx.y * gridDim.x + blockIdx.x) * block_threads + threadIdx.y * blockDim.x + threadIdx.x;
    for (int i = first; i < M * N; i += gridDim.x * gridDim.y * block_threads) {
        float sum = 0.0f;
        for (int k = K - 1; k >= 0; --k) sum = fmaf(A[i / N * K + k], B[k * N + i % N], sum);
        C[i] = sum;
    }
}
