// Barriers and warp masks that do not match the threads that reach them, and kernels that never end well.
#include <cassert>

#include "bug.h"

// <<<1, 64>>>(ints(0, 9, 64), unset(64))
__global__ void barrier_in_each_branch(const int* x, int* y) {
    __shared__ int held[64];
    int t = threadIdx.x;
    held[t] = x[t];
    MISSING(__syncthreads());
    if (t % 2) {
        y[t] = x[t - 1];
        BUG(__syncthreads(), );  // error: barrier-divergence
        y[t] += held[63 - t];
    } else {
        BUG(__syncthreads(), );  // error: barrier-divergence
        y[t] = held[t / 2] / (t + 1);
    }
}

// <<<1, 64>>>(ints(0, 9, 64), unset(64))
__global__ void barrier_inside_the_if(const int* x, int* y) {
    __shared__ int part[64];
    int t = threadIdx.x;
    part[t] = x[t];
    __syncthreads();
    for (int s = 32; s > 0; s /= 2) {
        if (t < s) {
            part[t] += part[t + s];  // may fail: race
            BUG(__syncthreads(), );  // error: barrier-divergence; may warn: barrier-divergence
        }
        MISSING(__syncthreads());
    }
    __syncthreads();  // error: barrier-divergence
    y[t] = part[0];   // may fail: race
}

// Whole warps disagree about the number of rounds, so one passes the last barrier too soon.
// <<<1, 64>>>(ints(0, 9, 96), unset(64), 96)
__global__ void barrier_in_uneven_loop(const int* x, int* y, int n) {
    __shared__ int sums[64];
    int t = threadIdx.x, sum = 0;
    for (int i = t; BUG(i, i - t) < n; i += 64) {
        sum += i < n ? x[i] : 0;
        __syncthreads();  // warning: barrier-divergence
    }
    sums[t] = sum;        // error: race
    __syncthreads();      // warning: barrier-divergence
    y[t] = sums[63 - t];  // error: race
}

// The lanes that the mask names wait at the block's barrier instead.
// <<<1, 32>>>(ints(0, 9, 32), unset(32))
__global__ void full_mask_in_a_branch(const int* x, int* y) {
    int t = threadIdx.x, value = x[t];
    if (t < 16) value += __shfl_xor_sync(BUG(0xffffffff, 0xffff), value, 1);  // error: barrier-divergence
    __syncthreads();  // may fail: barrier-divergence
    y[t] = value;
}

// <<<1, 32>>>(ints(0, 9, 32), unset(32))
__global__ void caller_not_in_mask(const int* x, int* y) {
    y[threadIdx.x] = __ballot_sync(BUG(0xffff, 0xffffffff), x[threadIdx.x] > 4);  // error: barrier-divergence
}

// <<<1, 32>>>(ints(0, 9, 32), unset(32))
__global__ void syncwarp_mask_too_short(const int* x, int* y) {
    __syncwarp(BUG(0xfffffff, 0xffffffff));  // error: barrier-divergence
    y[threadIdx.x] = x[threadIdx.x];
}

// Lanes 20 to 31 have left, so what is read from them is undefined.
// <<<1, 32>>>(ints(1, 9, 20), unset(1), 20)
// lucky
__global__ void shuffle_from_absent_lane(const float* x, float* total, int n) {
    int t = threadIdx.x;
    BUG(if (t >= n) return, );
    float sum = t < n ? x[t] : 0;
    for (int s = 16; s > 0; s /= 2)
        sum += __shfl_down_sync(0xffffffff, sum, s);  // warning: uninitialized-read
    if (t == 0) *total = sum;
}

// <<<1, 32>>>(ints(1, 9, 32), unset(32))
__global__ void stride_never_reaches_zero(const int* x, volatile int* y) {
    for (int s = x[threadIdx.x]; BUG(s >= 0, s > 0); s /= 2) y[threadIdx.x] = s;  // error: timeout
}

// <<<2, 1>>>(zeros(1), zeros(1))
__global__ void lock_never_released(int* lock, int* total) {
    while (atomicCAS(lock, 0, 1) != 0) {}  // error: timeout
    atomicAdd(total, 1);
    MISSING(atomicExch(lock, 0));
}

// The flag is raised after a barrier that the waiting warp never reaches.
// <<<1, 64>>>(zeros(1))
__global__ void flag_behind_barrier(int* ready) {
    MISSING(if (threadIdx.x == 32) atomicExch(ready, 1));
    if (threadIdx.x < 32) while (atomicAdd(ready, 0) == 0) {}  // error: timeout
    __syncthreads();  // may fail: timeout
    if (threadIdx.x == 32) atomicExch(ready, 1);
}

// <<<1, 32>>>(np.arange(32), unset(32))
__global__ void assertion_fails(const int* x, int* y) {
    assert(BUG(x[threadIdx.x] > 0, x[threadIdx.x] >= 0));  // error: crash
    y[threadIdx.x] = x[threadIdx.x];
}

// <<<1, 256>>>(unset(256))
__global__ void __launch_bounds__(BUG(128, 256)) more_threads_than_bound(int* y) {  // error: launch-error
    y[threadIdx.x] = 1;
}

// 16 KiB that are static and 40 KiB that are dynamic exceed a block's 48 KiB.
// <<<1, 32, 40960>>>(unset(32))
__global__ void too_much_shared_memory(int* y) {  // error: launch-error
    __shared__ int fixed[BUG(4096, 32)];
    fixed[threadIdx.x] = threadIdx.x;
    __syncthreads();
    y[threadIdx.x] = fixed[31 - threadIdx.x];
}

__device__ __noinline__ int steps_down(int n) {
    return BUG(n == 0, n <= 0) ? 0 : steps_down(n - 2) * n % 7 + 1;  // error: crash
}

// <<<1, 32>>>(ints(0, 9, 32), unset(32))
__global__ void recursion_misses_its_base(const int* x, int* y) { y[threadIdx.x] = steps_down(x[threadIdx.x]); }
