// Reads of unset memory. The judge raises the warning to an error when it spoils the output.
#include "bug.h"

// <<<1, 32>>>(ints(1, 9, 32, 4), unset(32))
// lucky
__global__ void adds_to_unset_output(const float* A, float* sums) {
    MISSING(sums[threadIdx.x] = 0);
    for (int k = 0; k < 4; k++) sums[threadIdx.x] += A[threadIdx.x * 4 + k];  // warning: uninitialized-read
}

// <<<1, 32>>>(ints(1, 9, 32), unset(1))
// lucky
__global__ void atomic_on_unset_output(const int* x, int* total) {
    MISSING(if (threadIdx.x == 0) *total = 0);
    __syncthreads();
    atomicAdd(total, x[threadIdx.x]);  // warning: uninitialized-read
}

// <<<1, 64>>>(ints(1, 9, 50), unset(1), 50)
// lucky
__global__ void tail_of_tile_unset(const float* x, float* total, int n) {
    __shared__ float part[64];
    int t = threadIdx.x;
    if (t < n) part[t] = x[t];
    MISSING(else part[t] = 0);
    for (int s = 32; s > 0; s /= 2) {
        __syncthreads();
        if (t < s) part[t] += part[t + s];  // warning: uninitialized-read
    }
    if (t == 0) *total = part[0];
}

// <<<1, 32>>>(ints(0, 40, 32), unset(40))
// lucky
__global__ void more_bins_than_threads(const int* x, int* bins) {
    __shared__ int counts[40];
    for (int b = threadIdx.x; b < BUG(32, 40); b += 32) counts[b] = 0;
    __syncthreads();
    atomicAdd(&counts[x[threadIdx.x]], 1);  // warning: uninitialized-read
    __syncthreads();
    for (int b = threadIdx.x; b < 40; b += 32) bins[b] = counts[b];  // may warn: uninitialized-read
}

// Only the first block sets the halo. Shared memory does not carry over to the next.
// <<<2, 32, 132>>>(ints(1, 9, 64), unset(64))
// lucky
__global__ void halo_set_by_first_block(const float* x, float* y) {
    extern __shared__ float window[];
    int t = threadIdx.x, i = blockIdx.x * 32 + t;
    window[t + 1] = x[i];
    if (BUG(i, t) == 0) window[0] = 0;
    __syncthreads();
    y[i] = window[t + 1] - window[t];  // warning: uninitialized-read
}

// <<<1, 96>>>(ints(1, 9, 96), unset(1))
// lucky
__global__ void sums_of_absent_warps(const int* x, int* total) {
    __shared__ int of_warp[32];
    int t = threadIdx.x, sum = __reduce_add_sync(0xffffffff, x[t]);
    if (t % 32 == 0) of_warp[t / 32] = sum;
    __syncthreads();
    if (t >= 32) return;
    sum = BUG(true, t < 3) ? of_warp[t] : 0;  // warning: uninitialized-read
    sum = __reduce_add_sync(0xffffffff, sum);
    if (t == 0) *total = sum;
}

// <<<1, 32>>>(ints(0, 8, 32, 6), unset(32))
__global__ void local_array_unset(const int* x, int* y) {
    int counts[8] MISSING(= {});
    for (int k = 0; k < 6; k++) counts[x[threadIdx.x * 6 + k]]++;  // warning: uninitialized-read
    y[threadIdx.x] = counts[threadIdx.x % 8];                      // may warn: uninitialized-read
}

// Three of each word's four bytes are set.
// <<<1, 32>>>(ints(1, 99, 32), unset(32))
// lucky
__global__ void one_byte_unset(const unsigned char* x, unsigned* y) {
    __shared__ unsigned pixels[32];
    unsigned char* channels = (unsigned char*)&pixels[threadIdx.x];
    channels[0] = channels[1] = channels[2] = x[threadIdx.x];
    MISSING(channels[3] = 0);
    __syncthreads();
    y[threadIdx.x] = pixels[31 - threadIdx.x];  // warning: uninitialized-read
}
