// Races in global memory, within a block and between blocks.
#include "bug.h"

// <<<4, 32>>>(ints(1, 9, 128), zeros(1))
__global__ void block_sums_not_atomic(const int* x, int* total) {
    int sum = __reduce_add_sync(0xffffffff, x[blockIdx.x * 32 + threadIdx.x]);
    if (threadIdx.x == 0) BUG(*total += sum, atomicAdd(total, sum));  // error: race
}

// <<<2, 64>>>(ints(0, 16, 128), zeros(16))
__global__ void histogram_not_atomic(const int* x, int* bins) {
    int bin = x[blockIdx.x * 64 + threadIdx.x];
    BUG(bins[bin]++, atomicAdd(&bins[bin], 1));  // error: race
}

// <<<4, 32>>>(ints(1, 9, 128), zeros(1))
__global__ void total_zeroed_by_first_block(const int* x, int* total) {
    int i = blockIdx.x * 32 + threadIdx.x;
    if (BUG(i == 0, false)) *total = 0;  // error: race
    __syncthreads();
    atomicAdd(total, x[i]);  // error: race
}

// <<<2, 64>>>(shuffled(128), zeros(1))
__global__ void test_then_set_maximum(const int* x, int* most) {
    int value = x[blockIdx.x * 64 + threadIdx.x];
    BUG(if (value > *most) *most = value, atomicMax(most, value));  // error: race
}

// <<<1, 64>>>(ints(0, 99, 66))
// lucky
__global__ void stencil_in_place(int* x) {
    int i = threadIdx.x + 1;
    int mean = (x[i - 1] + x[i + 1]) / 2;  // error: race
    MISSING(__syncthreads());
    x[i] = mean;  // error: race
}

// A barrier does not hold other blocks back.
// <<<2, 32>>>(ints(0, 99, 64), zeros(64), unset(64))
__global__ void syncthreads_across_blocks(const int* x, int* doubled, int* y) {
    int i = blockIdx.x * 32 + threadIdx.x, left = max(i - 1, 0);
    doubled[i] = 2 * x[i];  // error: race
    __syncthreads();
    y[i] = BUG(doubled[left], 2 * x[left]);  // error: race
}

// Threads past the end of a row write the start of the next, inside the allocation.
// <<<(2, 1), (8, 4)>>>(unset(5, 13), 13)
__global__ void column_not_checked(int* A, int columns) {
    int row = threadIdx.y, col = blockIdx.x * 8 + threadIdx.x;
    if (BUG(true, col < columns)) A[row * columns + col] = row;  // error: race
}

// <<<3, 32>>>(ints(1, 9, 200), 200)
__global__ void stride_of_one_block(int* x, int n) {
    int stride = BUG(blockDim.x, blockDim.x * gridDim.x);
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) x[i] *= 2;  // error: race
}

// <<<(2, 2), (4, 4)>>>(shuffled(64), 8)
__global__ void both_halves_transpose(int* A, int n) {
    int row = blockIdx.y * 4 + threadIdx.y, col = blockIdx.x * 4 + threadIdx.x;
    if (BUG(col == row, col >= row)) return;
    int a = A[row * n + col], b = A[col * n + row];  // error: race
    A[row * n + col] = b, A[col * n + row] = a;      // error: race
}

__device__ int scratch[32];

// <<<3, 32>>>(shuffled(96), unset(96))
__global__ void scratch_common_to_all_blocks(const int* x, int* y) {
    __shared__ int own[32];
    int* held = BUG(scratch, own);
    held[threadIdx.x] = x[blockIdx.x * 32 + threadIdx.x];  // error: race
    __syncthreads();
    y[blockIdx.x * 32 + threadIdx.x] = held[31 - threadIdx.x];  // may fail: race
}

// <<<6, 32>>>(ints(1, 9, 192), zeros(6), zeros(1), unset(1))
// lucky
__global__ void last_block_without_fence(const int* x, int* partial, unsigned* tickets, int* total) {
    int sum = __reduce_add_sync(0xffffffff, x[blockIdx.x * 32 + threadIdx.x]);
    if (threadIdx.x != 0) return;
    partial[blockIdx.x] = sum;  // error: race
    MISSING(__threadfence());
    if (atomicAdd(tickets, 1) != gridDim.x - 1) return;
    __threadfence();
    sum = 0;
    for (int block = 0; block < gridDim.x; block++) sum += partial[block];  // error: race
    *total = sum;
}

// <<<2, 1>>>(zeros(1), zeros(1), unset(1))
// lucky
__global__ void fence_of_block_scope(int* parcel, int* ready, int* out) {
    if (blockIdx.x == 0) {
        *parcel = 42;  // error: race
        BUG(__threadfence_block(), __threadfence());
        atomicExch(ready, 1);
    } else {
        while (atomicAdd(ready, 0) == 0) {}
        __threadfence();
        *out = *parcel;  // error: race
    }
}

// <<<2, 1>>>(zeros(1), zeros(1), unset(1))
__global__ void flag_raised_before_data(int* parcel, int* ready, int* out) {
    if (blockIdx.x == 0) {
        MISSING(*parcel = 42);
        __threadfence();
        atomicExch(ready, 1);
        BUG(*parcel = 42, );  // error: race
    } else {
        while (atomicAdd(ready, 0) == 0) {}
        __threadfence();
        *out = *parcel;  // error: race
    }
}

// Thread 0 raises the flag without waiting for the rest of its block.
// <<<2, 64>>>(zeros(64), zeros(1), unset(64))
// lucky
__global__ void flag_raised_for_others(int* parcel, int* ready, int* out) {
    int t = threadIdx.x;
    if (blockIdx.x == 0) {
        parcel[t] = t + 1;  // error: race
        __threadfence();
        MISSING(__syncthreads());
        if (t == 0) atomicExch(ready, 1);
    } else {
        while (atomicAdd(ready, 0) == 0) {}
        __threadfence();
        out[t] = parcel[t];  // error: race
    }
}

// <<<4, 1>>>(zeros(1), zeros(1))
// lucky
__global__ void lock_without_fences(int* lock, int* total) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    MISSING(__threadfence());
    *total += blockIdx.x + 1;  // error: race
    MISSING(__threadfence());
    atomicExch(lock, 0);
}

// <<<4, 1>>>(zeros(2), zeros(1))
__global__ void two_locks_for_one_total(int* locks, int* total) {
    int* lock = &locks[BUG(blockIdx.x % 2, 0)];
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *total += blockIdx.x + 1;  // error: race
    __threadfence();
    atomicExch(lock, 0);
}

// <<<4, 32>>>(ints(1, 9, 128), zeros(1))
// lucky
__global__ void atomic_of_block_scope(const int* x, int* total) {
    BUG(atomicAdd_block, atomicAdd)(total, x[blockIdx.x * 32 + threadIdx.x]);  // error: race
}

// <<<2, 32>>>(zeros(1), zeros(64))
__global__ void counter_read_after_atomic(int* count, int* taken) {
    int slot = atomicAdd(count, 1);  // error: race
    BUG(slot = *count - 1, );        // error: race
    atomicAdd(&taken[slot], 1);
}
