// Two sets of tiles take turns, so one barrier for each step is enough.
__device__ float element(const float* matrix, int row, int col, int rows, int cols) {
    return row < rows && col < cols ? matrix[row * cols + col] : 0.0f;
}

__global__ void matmul(const float* A, const float* B, float* C, int M, int N, int K) {
    __shared__ float As[2][BLOCK_SIZE][BLOCK_SIZE + 1];
    __shared__ float Bs[2][BLOCK_SIZE][BLOCK_SIZE + 1];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * BLOCK_SIZE + ty;
    int col = blockIdx.x * BLOCK_SIZE + tx;
    float sum = 0.0f;
    for (int start = 0, turn = 0; start < K; start += BLOCK_SIZE, turn ^= 1) {
        As[turn][ty][tx] = element(A, row, start + tx, M, K);
        Bs[turn][ty][tx] = element(B, start + ty, col, K, N);
        __syncthreads();
        for (int k = 0; k < BLOCK_SIZE; ++k) sum += As[turn][ty][k] * Bs[turn][k][tx];
    }
    if (row < M && col < N) C[row * N + col] = sum;
}
