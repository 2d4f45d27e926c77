// C = A B for n x n floats, summed as doubles, for sizes at which matmul.cu would take minutes.
// Launch 16 x 16 threads for each 128 x 128 tile of C. A thread keeps 8 x 8 sums in registers.
constexpr int THREADS = 16, OWN = 8, TILE = THREADS * OWN;

__global__ void __launch_bounds__(THREADS* THREADS) matmul_large(const float* A, const float* B, float* C, int n) {
    __shared__ double a_tile[TILE][THREADS + 1], b_tile[THREADS][TILE];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const size_t top = blockIdx.y * TILE + ty, left = blockIdx.x * TILE + tx;
    double sums[OWN][OWN] = {};

    for (size_t start = 0; start < n; start += THREADS) {
#pragma unroll
        for (int i = 0; i < TILE; i += THREADS) {
            a_tile[ty + i][tx] = top + i < n && start + tx < n ? A[(top + i) * n + start + tx] : 0.0f;
            b_tile[ty][tx + i] = start + ty < n && left + i < n ? B[(start + ty) * n + left + i] : 0.0f;
        }
        __syncthreads();
#pragma unroll 4
        for (int k = 0; k < THREADS; ++k) {
#pragma unroll
            for (int cell = 0; cell < OWN * OWN; ++cell) {
                const int i = cell / OWN, j = cell % OWN;
                sums[i][j] += a_tile[ty + i * THREADS][k] * b_tile[k][tx + j * THREADS];
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int cell = 0; cell < OWN * OWN; ++cell) {
        const int i = cell / OWN, j = cell % OWN;
        const size_t row = top + i * THREADS, col = left + j * THREADS;
        if (row < n && col < n) C[row * n + col] = static_cast<float>(sums[i][j]);
    }
}
