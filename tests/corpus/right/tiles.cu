// Matrices, images and volumes, on shapes that do not fill their last tile.

// <<<(2, 2), (16, 16)>>>(real(18, 21), real(21, 19), unset(18, 19), 18, 19, 21)
// gives close(C, A @ B)
__global__ void matmul_tiled(const float* A, const float* B, float* C, int M, int N, int K) {
    __shared__ float As[16][16], Bs[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;
    float sum = 0;
    for (int base = 0; base < K; base += 16) {
        As[ty][tx] = row < M && base + tx < K ? A[row * K + base + tx] : 0;
        Bs[ty][tx] = col < N && base + ty < K ? B[(base + ty) * N + col] : 0;
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += As[ty][k] * Bs[k][tx];
        __syncthreads();
    }
    if (row < M && col < N) C[row * N + col] = sum;
}

// <<<(1, 2), 64>>>(ints(-3, 4, 64, 24), ints(-3, 4, 24, 32), unset(64, 32), 32, 24)
// gives C == A @ B
__global__ void matmul_register_tiled(const float* A, const float* B, float* C, int N, int K) {
    __shared__ __align__(16) float As[8][32], Bs[8][32];
    int t = threadIdx.x, tx = t % 8, ty = t / 8;
    float sums[4][4] = {};
    A += blockIdx.y * 32 * K;
    for (int base = 0; base < K; base += 8) {
        float4 a = *(const float4*)&A[t / 2 * K + base + t % 2 * 4];
        As[t % 2 * 4][t / 2] = a.x;
        As[t % 2 * 4 + 1][t / 2] = a.y;
        As[t % 2 * 4 + 2][t / 2] = a.z;
        As[t % 2 * 4 + 3][t / 2] = a.w;
        *(float4*)&Bs[ty][tx * 4] = *(const float4*)&B[(base + ty) * N + blockIdx.x * 32 + tx * 4];
        __syncthreads();
#pragma unroll 2
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sums[i][j] += As[k][ty * 4 + i] * Bs[k][tx * 4 + j];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        *(float4*)&C[(blockIdx.y * 32 + ty * 4 + i) * N + blockIdx.x * 32 + tx * 4] =
            make_float4(sums[i][0], sums[i][1], sums[i][2], sums[i][3]);
}

// Two tiles of different types are carved out of one dynamic allocation.
// <<<(1, 1, 3), (7, 7), 588>>>(real(3, 7, 7), real(3, 7, 7), unset(3, 7, 7))
// gives close(C, A @ B)
__global__ void matmul_batched(const double* A, const float* B, double* C) {
    extern __shared__ double carved[];
    int n = blockDim.x, at = threadIdx.y * n + threadIdx.x, first = blockIdx.z * n * n;
    float* Bs = (float*)(carved + n * n);
    carved[at] = A[first + at];
    Bs[at] = B[first + at];
    __syncthreads();
    double sum = 0;
    for (int k = 0; k < n; k++) sum += carved[threadIdx.y * n + k] * Bs[k * n + threadIdx.x];
    C[first + at] = sum;
}

// The corner of the tile is never written, and never read in the source.
// <<<(2, 1), (32, 8)>>>(ints(0, 9, 20, 45), unset(45, 20), 20, 45)
// gives out == x.T
__global__ void transpose_padded(const float* x, float* out, int rows, int columns) {
    __shared__ float tile[32][33];
    int left = blockIdx.x * 32, top = blockIdx.y * 32, tx = threadIdx.x;
    for (int y = threadIdx.y; y < 32; y += 8)
        if (top + y < rows && left + tx < columns) tile[y][tx] = x[(top + y) * columns + left + tx];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8)
        if (left + y < columns && top + tx < rows) out[(left + y) * rows + top + tx] = tile[tx][y];
}

// <<<(2, 2), (8, 8)>>>(ints(0, 99, 13, 13), 13)
// gives A == before["A"].T
__global__ void transpose_in_place(int* A, int n) {
    int row = blockIdx.y * 8 + threadIdx.y, col = blockIdx.x * 8 + threadIdx.x;
    if (row < n && col < row) {
        int moved = A[row * n + col];
        A[row * n + col] = A[col * n + row];
        A[col * n + row] = moved;
    }
}

// <<<3, 64>>>(ints(-9, 9, 150), unset(150), 150)
// gives y == np.convolve(x, np.ones(7), "same")
__global__ void stencil_halo(const int* x, int* y, int n) {
    __shared__ int window[64 + 6];
    int t = threadIdx.x, i = blockIdx.x * 64 + t;
    window[t + 3] = i < n ? x[i] : 0;
    if (t < 3) {
        window[t] = i >= 3 ? x[i - 3] : 0;
        window[t + 67] = i + 64 < n ? x[i + 64] : 0;
    }
    __syncthreads();
    if (i >= n) return;
    int sum = 0;
    for (int d = -3; d <= 3; d++) sum += window[t + 3 + d];
    y[i] = sum;
}

// <<<(2, 2), (8, 8)>>>(ints(-9, 9, 6, 11, 11), zeros(6, 11, 11), 6, 11)
// gives (y == sum(np.roll(x, s, a) - x for s in (1, -1) for a in range(3)))[1:-1, 1:-1, 1:-1]
__global__ void stencil_marching(const float* x, float* y, int depth, int n) {
    __shared__ float plane[8][8];
    int tx = threadIdx.x, ty = threadIdx.y, col = blockIdx.x * 6 + tx, row = blockIdx.y * 6 + ty;
    bool inside = row < n && col < n;
    bool computes = tx > 0 && tx < 7 && ty > 0 && ty < 7 && row < n - 1 && col < n - 1;
    float behind, here, ahead;
    if (inside) behind = x[row * n + col], here = x[(n + row) * n + col];
    for (int z = 1; z < depth - 1; z++) {
        if (inside) ahead = x[((z + 1) * n + row) * n + col], plane[ty][tx] = here;
        __syncthreads();
        if (computes) {
            float around = plane[ty - 1][tx] + plane[ty + 1][tx] + plane[ty][tx - 1] + plane[ty][tx + 1];
            y[(z * n + row) * n + col] = around + behind + ahead - 6 * here;
        }
        __syncthreads();
        behind = here, here = ahead;
    }
}

__constant__ float weights[5][5];

// <<<(2, 2), (16, 16)>>>(real(17, 20), unset(17, 20), 17, 20, weights=real(5, 5))
// gives close(y, np.einsum("ijkl,kl", windows(np.pad(x, 2), (5, 5)), weights))
__global__ void convolution_constant(const float* x, float* y, int rows, int columns) {
    __shared__ float tile[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, col = blockIdx.x * 12 + tx - 2, row = blockIdx.y * 12 + ty - 2;
    bool inside = row >= 0 && row < rows && col >= 0 && col < columns;
    tile[ty][tx] = inside ? x[row * columns + col] : 0;
    __syncthreads();
    if (!inside || tx < 2 || tx >= 14 || ty < 2 || ty >= 14) return;
    float sum = 0;
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < 5; j++) sum += weights[i][j] * tile[ty + i - 2][tx + j - 2];
    y[row * columns + col] = sum;
}

// Neighbouring threads write neighbouring bytes of one word.
// <<<(2, 2), (9, 7)>>>(ints(0, 256, 11, 15, 3), unset(11, 15), 11, 15)
// gives grey == rgb @ np.array([77, 150, 29]) >> 8
__global__ void greyscale(const unsigned char* rgb, unsigned char* grey, int rows, int columns) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || col >= columns) return;
    uchar3 pixel = ((const uchar3*)rgb)[row * columns + col];
    grey[row * columns + col] = (77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8;
}

// <<<(2, 3, 2), (5, 3, 4)>>>(ints(0, 9, 7, 8, 9), unset(9, 7, 8))
// gives out == x.transpose(2, 0, 1)
__global__ void permute_volume(const long long* x, long long* out) {
    int i = blockIdx.z * blockDim.z + threadIdx.z, j = blockIdx.y * blockDim.y + threadIdx.y;
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < 7 && j < 8 && k < 9) out[(k * 7 + i) * 8 + j] = x[(i * 8 + j) * 9 + k];
}

// <<<2, 32>>>(real(203), real(203), 1.5, 203)
// gives close(y, 1.5 * x + before["y"])
__global__ void saxpy_vectorised(const float* __restrict__ x, float* __restrict__ y, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n / 4) {
        float4 u = ((const float4*)x)[i], v = ((float4*)y)[i];
        ((float4*)y)[i] = make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
    }
    if (i < n % 4) y[n - 1 - i] += a * x[n - 1 - i];
}

// PTX releases a barrier that waits only for threads that have exited.
// <<<2, 64>>>(ints(0, 99, 90), unset(90), 90)
// gives y == np.r_[x[63::-1], x[:63:-1]]
__global__ void return_before_barrier(const int* x, int* y, int n) {
    __shared__ int held[64];
    int i = blockIdx.x * 64 + threadIdx.x, count = min(64, n - blockIdx.x * 64);
    if (i >= n) return;
    held[threadIdx.x] = x[i];
    __syncthreads();  // warning: barrier-divergence
    y[i] = held[count - 1 - threadIdx.x];
}

// Red cells read only black ones, and the reverse.
// <<<1, (10, 10)>>>(ints(0, 999, 12, 12))
__global__ void relax_red_black(int* grid) {
    int at = (threadIdx.y + 1) * 12 + threadIdx.x + 1;
    for (int sweep = 0; sweep < 6; sweep++) {
        if ((threadIdx.x + threadIdx.y) % 2 == sweep % 2)
            grid[at] = (grid[at - 1] + grid[at + 1] + grid[at - 12] + grid[at + 12]) / 4;
        __syncthreads();
    }
}

// <<<1, 40>>>(np.arange(40) % 7, (np.arange(40) + 2) % 7, unset(1))
// gives distance == 4
__global__ void edit_distance_wavefront(const char* a, const char* b, int* distance) {
    __shared__ unsigned char cost[41][41];
    int i = threadIdx.x + 1;
    cost[i][0] = cost[0][i] = i;
    if (i == 1) cost[0][0] = 0;
    for (int diagonal = 2; diagonal <= 80; diagonal++) {
        __syncthreads();
        int j = diagonal - i;
        if (j < 1 || j > 40) continue;
        int replaced = cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]);
        cost[i][j] = min(min(cost[i - 1][j], cost[i][j - 1]) + 1, replaced);
    }
    if (i == 40) *distance = cost[40][40];
}
