// Kernels that look like bugs and are not.

// Every thread stores the same value, and reads it back without a barrier.
// <<<2, 96>>>(ints(1, 9, 192), unset(192))
// gives y == x * x[::96].repeat(96)
__global__ void all_store_then_read(const int* x, int* y) {
    __shared__ int scale[2];
    int i = blockIdx.x * 96 + threadIdx.x;
    scale[blockIdx.x] = x[blockIdx.x * 96];
    y[i] = x[i] * scale[i / 96];
}

// The threads past the end repeat the last element's work.
// <<<3, 64>>>(ints(0, 99, 100), unset(100), 100)
// gives y == 2 * x
__global__ void clamped_index(const float* x, float* y, int n) {
    int i = min(blockIdx.x * blockDim.x + threadIdx.x, n - 1);
    y[i] = 2 * x[i];
}

// Three threads fill each cell, from different lines, with the same value.
// <<<1, 64>>>(ints(0, 99, 66), unset(64))
// gives y == x[:-2] + x[1:-1] + x[2:]
__global__ void halo_loaded_by_all(const int* x, int* y) {
    __shared__ int window[66];
    int t = threadIdx.x;
    window[t] = x[t];
    window[t + 1] = x[t + 1];
    window[t + 2] = x[t + 2];
    __syncthreads();
    y[t] = window[t] + window[t + 1] + window[t + 2];
}

// <<<1, 96>>>(ints(0, 9, 96), unset(1), 7)
// gives count == (x == 7).sum()
__global__ void all_zero_the_counter(const int* x, int* count, int key) {
    __shared__ int matches;
    matches = 0;
    __syncthreads();
    if (x[threadIdx.x] == key) atomicAdd(&matches, 1);
    __syncthreads();
    *count = matches;
}

// What is read from the lanes that have left is thrown away.
// <<<1, 32>>>(ints(1, 9, 20), unset(1), 20)
// gives total == x.sum()
__global__ void shuffle_result_discarded(const int* x, int* total, int n) {
    int t = threadIdx.x;
    unsigned present = __ballot_sync(0xffffffff, t < n);
    if (t >= n) return;
    int sum = x[t];
    for (int s = 16; s > 0; s /= 2) {
        int above = __shfl_down_sync(present, sum, s);  // may warn: uninitialized-read
        if (t + s < n) sum += above;
    }
    if (t == 0) *total = sum;
}

// <<<1, 64>>>(ints(1, 9, 50), unset(50), 50)
// gives y == x + np.r_[x[1:], 0]
__global__ void unset_value_discarded(const float* x, float* y, int n) {
    __shared__ float held[65];
    int t = threadIdx.x;
    if (t < n) held[t] = x[t];
    __syncthreads();
    float right = held[t + 1];  // warning: uninitialized-read
    if (t < n) y[t] = held[t] + (t + 1 < n ? right : 0);
}

// <<<1, 64>>>(ints(0, 99, 64), unset(2))
// gives most == x.reshape(2, 32).max(1)
__global__ void volatile_maximum_in_each_warp(const int* x, int* most) {
    __shared__ volatile int held[64];
    int t = threadIdx.x;
    held[t] = x[t];  // may warn: race
    for (int s = 16; s > 0; s /= 2)
        if (t % 32 < s && held[t + s] > held[t]) held[t] = held[t + s];  // may warn: race
    if (t % 32 == 0) most[t / 32] = held[t];
}

// The lock is watched with volatile loads, and released with a volatile store.
// <<<4, 64>>>(zeros(1), zeros(1))
// gives total == 4 * 32
__global__ void lock_watched_before_swap(int* lock, int* total) {
    if (threadIdx.x % 32) return;
    do {
        while (*(volatile int*)lock) {}
    } while (atomicCAS(lock, 0, 1));
    __threadfence();
    *total += threadIdx.x;
    __threadfence();
    *(volatile int*)lock = 0;
}

// <<<3, 64>>>(ints(0, 99, 10, 64), zeros(1), unset(10, 64))
// gives y == x[:, ::-1]
__global__ void rows_from_a_queue(const int* x, int* next, int* y) {
    __shared__ int row, held[64];
    while (true) {
        if (threadIdx.x == 0) row = atomicAdd(next, 1);
        __syncthreads();
        int mine = row;
        if (mine >= 10) return;
        held[threadIdx.x] = x[mine * 64 + threadIdx.x];
        __syncthreads();
        y[mine * 64 + threadIdx.x] = held[63 - threadIdx.x];
    }
}

// Barriers in both arms are right when the whole block takes the same one.
// <<<2, 64>>>(ints(0, 99, 64), unset(2, 64))
// gives y == [np.roll(x, -1), -x[::-1]]
__global__ void barriers_in_uniform_branches(const int* x, int* y) {
    __shared__ int held[64];
    int t = threadIdx.x;
    if (blockIdx.x == 0) {
        held[t] = x[t];
        __syncthreads();
        y[t] = held[(t + 1) % 64];
    } else {
        held[63 - t] = -x[t];
        __syncthreads();
        y[64 + t] = held[t];
    }
}

// Whole warps meet at different barriers. CUDA does not promise that this works, but GPUs only count arrivals.
// <<<1, 64>>>(ints(0, 99, 3, 32), unset(32), 3)
// gives y == x.sum(0)[::-1]
__global__ void warps_specialised(const int* x, int* y, int rounds) {
    __shared__ int parcels[2][32];
    int lane = threadIdx.x % 32, sum = 0;
    if (threadIdx.x < 32) {
        for (int round = 0; round < rounds; round++) {
            parcels[round % 2][lane] = x[round * 32 + lane];
            __syncthreads();  // warning: barrier-divergence
        }
    } else {
        for (int round = 0; round < rounds; round++) {
            __syncthreads();  // warning: barrier-divergence
            sum += parcels[round % 2][31 - lane];
        }
        y[lane] = sum;
    }
}
