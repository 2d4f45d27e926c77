// Races in shared memory.
#include "bug.h"

// <<<1, (16, 16)>>>(ints(-3, 4, 16, 16), unset(16, 16))
// lucky
__global__ void no_barrier_after_load(const float* A, float* C) {
    __shared__ float As[16][16];
    int tx = threadIdx.x, ty = threadIdx.y;
    As[ty][tx] = A[ty * 16 + tx];  // error: race
    MISSING(__syncthreads());
    float sum = 0;
    for (int k = 0; k < 16; k++) sum += As[k][tx] * k;  // error: race; may warn: uninitialized-read
    C[ty * 16 + tx] = sum;
}

// <<<1, (16, 16)>>>(ints(-3, 4, 16, 48), ints(-3, 4, 48, 16), unset(16, 16), 48)
// lucky
__global__ void no_barrier_before_next_tile(const float* A, const float* B, float* C, int K) {
    __shared__ float As[16][16], Bs[16][16];
    int tx = threadIdx.x, ty = threadIdx.y;
    float sum = 0;
    for (int base = 0; base < K; base += 16) {
        As[ty][tx] = A[ty * K + base + tx];       // error: race
        Bs[ty][tx] = B[(base + ty) * 16 + tx];    // error: race
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += As[ty][k] * Bs[k][tx];  // error: race
        MISSING(__syncthreads());
    }
    C[ty * 16 + tx] = sum;
}

// <<<1, 128>>>(ints(0, 9, 128), unset(1))
// lucky
__global__ void reduction_without_barrier(const int* x, int* total) {
    __shared__ int part[128];
    int t = threadIdx.x;
    part[t] = x[t];
    __syncthreads();
    for (int s = blockDim.x / 2; s > 0; s /= 2) {
        if (t < s) part[t] += part[t + s];  // error: race
        MISSING(__syncthreads());
    }
    if (t == 0) *total = part[0];
}

// Neither volatile nor __syncwarp: the compiler may keep the sums in registers.
// <<<1, 32>>>(ints(0, 9, 32), unset(1))
__global__ void warp_unroll_not_volatile(const int* x, int* total) {
    __shared__ int part[32];
    int t = threadIdx.x;
    part[t] = x[t];
    __syncwarp();
    for (int s = 16; s > 0; s /= 2) {
        if (t < s) part[t] += part[t + s];  // error: race
        MISSING(__syncwarp());
    }
    if (t == 0) *total = part[0];
}

// Volatile excuses an exchange inside one warp only, and this one starts with two.
// <<<1, 128>>>(ints(0, 9, 128), unset(1))
// lucky
__global__ void volatile_across_warps(const int* x, int* total) {
    __shared__ volatile int part[128];
    int t = threadIdx.x;
    part[t] = x[t];
    __syncthreads();
    if (t < 64) part[t] += part[t + 64];  // error: race
    MISSING(__syncthreads());
    if (t >= 32) return;
    int sum = part[t] + part[t + 32];  // error: race
    sum = __reduce_add_sync(0xffffffff, sum);
    if (t == 0) *total = sum;
}

// <<<1, 64>>>(ints(0, 9, 64), unset(64))
// lucky
__global__ void scan_in_place(const int* x, int* y) {
    __shared__ int run[64];
    int t = threadIdx.x;
    run[t] = x[t];
    for (int s = 1; s < 64; s *= 2) {
        __syncthreads();
        int below = t >= s ? run[t - s] : 0;  // error: race
        MISSING(__syncthreads());
        run[t] += below;  // error: race
    }
    y[t] = run[t];
}

// <<<1, 64>>>(ints(0, 8, 64), unset(8))
__global__ void shared_histogram_not_atomic(const int* x, int* bins) {
    __shared__ int counts[8];
    int t = threadIdx.x;
    if (t < 8) counts[t] = 0;
    __syncthreads();
    BUG(counts[x[t]]++, atomicAdd(&counts[x[t]], 1));  // error: race
    __syncthreads();
    if (t < 8) bins[t] = counts[t];
}

// <<<1, 128>>>(ints(0, 8, 128), unset(8))
// lucky
__global__ void atomics_before_zeroing_ends(const int* x, int* bins) {
    __shared__ int counts[8];
    int t = threadIdx.x, bin = x[t];
    if (t < 8) counts[t] = 0;  // error: race
    MISSING(__syncthreads());
    atomicAdd(&counts[bin], 1);  // error: race; may warn: uninitialized-read
    __syncthreads();
    if (t < 8) bins[t] = counts[t];
}

// <<<1, 128>>>(ints(0, 8, 128), unset(8))
// lucky
__global__ void read_before_atomics_end(const int* x, int* bins) {
    __shared__ int counts[8];
    int t = threadIdx.x;
    if (t < 8) counts[t] = 0;
    __syncthreads();
    atomicAdd(&counts[x[t]], 1);  // error: race
    MISSING(__syncthreads());
    if (t < 8) bins[t] = counts[t];  // error: race
}

// The writer is the first thread, so running the threads in order hides it.
// <<<1, 96>>>(ints(1, 9, 96), unset(96))
// lucky
__global__ void broadcast_without_barrier(const int* x, int* y) {
    __shared__ int scale;
    if (threadIdx.x == 0) scale = x[0];  // error: race
    MISSING(__syncthreads());
    y[threadIdx.x] = x[threadIdx.x] * scale;  // error: race; may warn: uninitialized-read
}

// <<<1, 64>>>(ints(0, 9, 64), unset(64))
// lucky
__global__ void syncwarp_for_syncthreads(const int* x, int* y) {
    __shared__ int held[64];
    held[threadIdx.x] = x[threadIdx.x];  // error: race
    BUG(__syncwarp(), __syncthreads());
    y[threadIdx.x] = held[63 - threadIdx.x];  // error: race; may warn: uninitialized-read
}

// <<<1, 64>>>(ints(0, 9, 64), unset(64))
// lucky
__global__ void fence_for_syncthreads(const int* x, int* y) {
    __shared__ int held[64];
    held[threadIdx.x] = x[threadIdx.x];  // error: race
    BUG(__threadfence_block(), __syncthreads());
    y[threadIdx.x] = held[threadIdx.x / 2];  // error: race; may warn: uninitialized-read
}

// <<<1, 32>>>(ints(0, 9, 32), unset(32))
// lucky
__global__ void syncwarp_of_half_the_lanes(const int* x, int* y) {
    __shared__ int held[32];
    int t = threadIdx.x;
    held[t] = x[t];  // error: race
    __syncwarp(BUG(t < 16 ? 0x0000ffff : 0xffff0000, 0xffffffff));
    y[t] = held[t ^ 16];  // error: race; may warn: uninitialized-read
}

// Thread 0 both reads and overwrites, so remembering a single reader would miss the other 63.
// <<<1, 64>>>(ints(1, 9, 64), unset(64))
// lucky
__global__ void result_overwritten_too_soon(const int* x, int* y) {
    __shared__ int held[64];
    int t = threadIdx.x;
    held[t] = x[t];
    __syncthreads();
    int first = held[0];  // error: race
    MISSING(__syncthreads());
    held[t] = first + t + 1;  // error: race
    __syncthreads();
    y[t] = held[63 - t];
}

// The same, where the last reader is the one that overwrites.
// <<<1, 64>>>(ints(1, 9, 64), unset(64))
// lucky
__global__ void last_reader_overwrites(const int* x, int* y) {
    __shared__ int held[64];
    int t = threadIdx.x;
    held[t] = x[t];
    __syncthreads();
    int last = held[63];  // error: race
    MISSING(__syncthreads());
    held[t] = last + t;  // error: race
    __syncthreads();
    y[t] = held[63 - t];
}

// <<<1, 64>>>(shuffled(64), unset(1))
__global__ void every_thread_stores_its_own(const int* x, int* out) {
    __shared__ int chosen;
    if (BUG(x[threadIdx.x] >= 62, x[threadIdx.x] == 63)) chosen = threadIdx.x;  // error: race
    __syncthreads();
    if (threadIdx.x == 0) *out = chosen;
}

// All extern __shared__ arrays begin at one address.
// <<<1, 32, 256>>>(ints(0, 9, 32), unset(32))
__global__ void two_extern_arrays(const int* x, int* y) {
    extern __shared__ int keys[], values[];
    int t = threadIdx.x;
    keys[t] = x[t];                          // error: race
    values[BUG(0, 32) + 31 - t] = 100 + t;   // error: race
    __syncthreads();
    y[t] = keys[t] + values[BUG(0, 32) + t];
}

// <<<1, 64>>>(ints(0, 99, 64), unset(16))
// lucky
__global__ void bytes_written_words_read(const unsigned char* x, unsigned* y) {
    __shared__ unsigned words[16];
    int t = threadIdx.x;
    ((unsigned char*)words)[t] = x[t];  // error: race
    MISSING(__syncthreads());
    if (t % 4 == 0) y[t / 4] = words[t / 4];  // error: race; may warn: uninitialized-read
}

// One element in one round of 20 is unprotected.
// <<<1, 64>>>(ints(0, 9, 64), unset(64), 20)
// lucky
__global__ void race_in_one_round(const int* x, int* y, int rounds) {
    __shared__ int held[64];
    int t = threadIdx.x, sum = 0;
    for (int round = 0; round < rounds; round++) {
        held[t] = x[t] + round;  // error: race
        __syncthreads();
        sum += held[t == 5 ? 40 : t];  // error: race
        if (BUG(round != 17, true)) __syncthreads();
    }
    y[t] = sum;
}

// <<<1, 32>>>(ints(1, 9, 32), unset(32))
__global__ void async_copy_not_awaited(const int* x, int* y) {
    __shared__ int held[32];
    int t = threadIdx.x;
    unsigned to = __cvta_generic_to_shared(&held[t]);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(x + t) : "memory");  // error: race
    MISSING(asm volatile("cp.async.wait_all;" ::: "memory"));
    __syncthreads();
    y[t] = held[31 - t];  // error: race; may warn: uninitialized-read
}

// Each thread waits for its own copy only.
// <<<1, 64>>>(ints(1, 9, 64), unset(64))
// lucky
__global__ void async_copy_without_barrier(const int* x, int* y) {
    __shared__ int held[64];
    int t = threadIdx.x;
    unsigned to = __cvta_generic_to_shared(&held[t]);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(x + t) : "memory");  // error: race
    asm volatile("cp.async.wait_all;" ::: "memory");
    MISSING(__syncthreads());
    y[t] = held[t / 2];  // error: race
}

// All lanes store the same sum, but each has read what the others overwrite.
// <<<1, 32>>>(ints(0, 9, 32), unset(1))
__global__ void one_warp_increments(const int* x, int* count) {
    __shared__ int matches;
    if (threadIdx.x == 0) matches = 0;
    __syncthreads();
    if (x[threadIdx.x] > 4) BUG(matches++, atomicAdd(&matches, 1));  // error: race
    __syncthreads();
    if (threadIdx.x == 0) *count = matches;
}

// <<<1, 64>>>(np.arange(64), unset(1), 50)
// lucky
__global__ void flag_cleared_while_set(const int* x, int* out, int key) {
    __shared__ int found;
    if (threadIdx.x == 0) found = 0;  // error: race
    MISSING(__syncthreads());
    if (x[threadIdx.x] == key) found = 1;  // error: race
    __syncthreads();
    if (threadIdx.x == 0) *out = found;
}

// A volatile value that is compared is still data, and no flag.
// <<<1, 128>>>(shuffled(128), unset(1))
// lucky
__global__ void volatile_maximum_across_warps(const int* x, int* most) {
    __shared__ volatile int held[128];
    int t = threadIdx.x;
    held[t] = x[t];
    __syncthreads();
    for (int s = 64; s > 0; s /= 2) {
        if (t < s) held[t] = held[t + s] > held[t] ? held[t + s] : held[t];  // error: race; may warn: race
        MISSING(__syncthreads());
    }
    if (t == 0) *most = held[0];
}
