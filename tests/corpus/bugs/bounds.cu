// Accesses outside an array, or at an address that their width does not allow.
#include "bug.h"

// <<<2, 64>>>(ints(0, 9, 100), unset(100), 100)
__global__ void no_bounds_check(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    MISSING(if (i >= n) return);
    y[i] = 2 * x[i];  // error: out-of-bounds
}

// <<<2, 64>>>(unset(100), 100)
__global__ void writes_one_past_the_end(int* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (BUG(i <= n, i < n)) y[i] = i;  // error: out-of-bounds
}

// <<<1, 64>>>(ints(0, 9, 64), unset(64))
// lucky
__global__ void reads_before_the_start(const int* x, int* y) {
    int i = threadIdx.x;
    int left = BUG(true, i > 0) ? x[i - 1] : 0;  // error: out-of-bounds
    y[i] = x[i] - left;
}

// The stray values are multiplied by zero.
// <<<(2, 2), (8, 8)>>>(ints(-3, 4, 9, 9), ints(-3, 4, 9, 9), unset(9, 9), 9)
// lucky
__global__ void tile_reads_past_matrix(const int* A, const int* B, int* C, int n) {
    __shared__ int As[8][8], Bs[8][8];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 8 + ty, col = blockIdx.x * 8 + tx, sum = 0;
    for (int base = 0; base < n; base += 8) {
        bool in_A = row < n && BUG(true, base + tx < n);
        As[ty][tx] = in_A ? A[row * n + base + tx] : 0;  // error: out-of-bounds
        Bs[ty][tx] = col < n && base + ty < n ? B[(base + ty) * n + col] : 0;
        __syncthreads();
        for (int k = 0; k < 8; k++) sum += As[ty][k] * Bs[k][tx];
        __syncthreads();
    }
    if (row < n && col < n) C[row * n + col] = sum;
}

// <<<1, (8, 8)>>>(ints(0, 9, 7, 4), unset(7, 4), 7, 4)
__global__ void wrong_row_length(const float* A, float* B, int rows, int columns) {
    int row = threadIdx.y, col = threadIdx.x;
    if (row >= rows || col >= columns) return;
    B[row * columns + col] = A[row * BUG(rows, columns) + col];  // error: out-of-bounds
}

// <<<1, 32>>>(ints(0, 9, 32), unset(32))
__global__ void unsigned_index_wraps(const int* x, int* y) {
    BUG(unsigned, int) left = threadIdx.x - 1;
    y[threadIdx.x] = left >= 0 ? x[left] : 0;  // error: out-of-bounds
}

// <<<1, 64>>>(ints(-128, 128, 64), zeros(256))
__global__ void signed_char_as_bin(const char* text, int* bins) {
    int bin = (BUG(signed char, unsigned char))text[threadIdx.x];
    atomicAdd(&bins[bin], 1);  // error: out-of-bounds
}

// Only the last two of the four elements lie outside.
// <<<1, 32>>>(ints(0, 9, 102), zeros(26), 102)
__global__ void vector_load_over_the_end(const float* x, float* y, int n) {
    int i = threadIdx.x;
    if (i >= BUG((n + 3) / 4, n / 4)) return;
    float4 four = ((const float4*)x)[i];  // error: out-of-bounds
    y[i] = fmaxf(fmaxf(four.x, four.y), fmaxf(four.z, four.w));
}

// <<<1, 32>>>(np.arange(21) * 3, ints(0, 9, 60), unset(20), 20)
__global__ void row_pointer_past_the_end(const int* starts, const int* values, int* sums, int rows) {
    int row = threadIdx.x, sum = 0;
    if (BUG(row > rows, row >= rows)) return;
    int end = starts[row + 1];  // error: out-of-bounds
    for (int k = starts[row]; k < min(end, 60); k++) sum += values[k];
    if (row < rows || sum) sums[row] = sum;
}

// The overrun lands in the other array, inside the block's shared memory.
// <<<1, 64>>>(ints(0, 9, 64), unset(64))
__global__ void shared_overrun_into_neighbour(const int* x, int* y) {
    __shared__ int first[64], second[64];
    int t = threadIdx.x;
    first[t] = x[t], second[t] = 0;
    __syncthreads();
    int right = BUG(true, t < 63) ? first[t + 1] : 0;  // error: out-of-bounds
    y[t] = right + second[63 - t];
}

// <<<1, 64>>>(ints(0, 9, 66), unset(64))
__global__ void no_room_for_halo(const int* x, int* y) {
    __shared__ int window[BUG(64, 66)];
    int t = threadIdx.x;
    window[t] = x[t];
    if (t < 2) window[64 + t] = x[64 + t];  // error: out-of-bounds
    __syncthreads();
    y[t] = window[t] + window[t + 2];  // error: out-of-bounds
}

// <<<1, (16, 8)>>>(ints(0, 9, 8, 16), unset(8, 16))
__global__ void tile_indices_swapped(const float* x, float* y) {
    __shared__ float tile[8][16];
    int tx = threadIdx.x, ty = threadIdx.y;
    tile[ty][tx] = x[ty * 16 + tx];
    __syncthreads();
    y[ty * 16 + tx] = BUG(tile[tx][7 - ty], tile[7 - ty][tx]);  // error: out-of-bounds
}

// The launch gives room for 64 floats.
// <<<1, 64, 256>>>(ints(0, 9, 64), unset(64))
__global__ void dynamic_shared_too_small(const float* x, float* y) {
    extern __shared__ char room[];
    auto held = (BUG(double, float)*)room;
    held[threadIdx.x] = x[threadIdx.x];  // error: out-of-bounds
    __syncthreads();
    y[threadIdx.x] = held[63 - threadIdx.x];  // error: out-of-bounds
}

// <<<1, 32>>>(ints(0, 9, 32, 6), unset(32))
__global__ void local_array_overrun(const int* x, int* y) {
    int counts[BUG(8, 9)] = {};
    for (int k = 0; k < 6; k++) counts[x[threadIdx.x * 6 + k]]++;  // error: out-of-bounds
    y[threadIdx.x] = counts[threadIdx.x % 8];
}

// <<<1, 32>>>(ints(0, 5, 32), unset(32))
__global__ void local_overrun_into_neighbour(const int* x, int* y) {
    int t = threadIdx.x, low[4], high[4];
    for (int k = 0; k < 4; k++) low[k] = t + k, high[k] = t * k;
    int picked = low[BUG(x[t], x[t] % 4)];  // error: out-of-bounds
    y[t] = picked + high[x[t] % 4];
}

__constant__ float taps[5];

// <<<1, 32>>>(ints(0, 9, 40), unset(32), 5, taps=ints(1, 9, 5))
// lucky
__global__ void constant_overrun(const float* x, float* y, int width) {
    float sum = 0;
    for (int k = 0; BUG(k <= width, k < width); k++)
        sum += taps[k] * x[threadIdx.x + k];  // error: out-of-bounds
    y[threadIdx.x] = sum;
}

__device__ int lookup[10] = {0, 1, 4, 9, 16, 25, 36, 49, 64, 81};

// <<<1, 32>>>(np.arange(32) % 11, unset(32))
__global__ void device_table_overrun(const int* x, int* y) {
    int digit = x[threadIdx.x];
    y[threadIdx.x] = BUG(digit <= 10, digit < 10) ? lookup[digit] : 0;  // error: out-of-bounds
}

__device__ __noinline__ void store_if_wanted(int* place, int value) {
    if (BUG(true, place)) *place = value;  // error: out-of-bounds
}

// <<<1, 32>>>(zeros(32))
__global__ void null_pointer(int* y) { store_if_wanted(threadIdx.x % 2 ? y + threadIdx.x : nullptr, 7); }

// <<<1, 16>>>(ints(0, 9, 16, 6), unset(16), 6)
__global__ void vector_load_from_odd_row(const float* A, float* y, int columns) {
    const float* row = A + threadIdx.x * columns;
    float4 four = BUG(*(const float4*)row, make_float4(row[0], row[1], row[2], row[3]));  // error: misaligned
    y[threadIdx.x] = four.x + four.y + four.z + four.w;
}

// <<<1, 5, 64>>>(ints(0, 9, 5), unset(5))
__global__ void doubles_after_odd_ints(const int* x, double* y) {
    extern __shared__ int counts[];
    int t = threadIdx.x;
    double* halves = (double*)(counts + BUG(blockDim.x, blockDim.x + 1));
    counts[t] = x[t];
    halves[t] = x[t] / 2.0;  // error: misaligned
    __syncthreads();
    y[t] = counts[4 - t] + halves[4 - t];  // may fail: misaligned
}

// <<<1, 8>>>(ints(0, 99, 64), unset(8), 5)
__global__ void word_from_byte_stream(const unsigned char* bytes, unsigned* y, int record) {
    y[threadIdx.x] = *(const unsigned*)(bytes + threadIdx.x * BUG(record, 8));  // error: misaligned
}
