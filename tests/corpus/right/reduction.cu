// The classic reductions, from the first one a course shows to the last.

// <<<4, 128>>>(real(500), unset(4), 500)
// gives close(sums.sum(), x.sum())
__global__ void reduce_interleaved(const float* x, float* sums, int n) {
    __shared__ float part[128];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    part[t] = i < n ? x[i] : 0;
    __syncthreads();
    for (int s = 1; s < blockDim.x; s *= 2) {
        if (t % (2 * s) == 0) part[t] += part[t + s];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}

// <<<4, 128, 512>>>(real(500), unset(4), 500)
// gives close(sums.sum(), x.sum())
__global__ void reduce_strided(const float* x, float* sums, int n) {
    extern __shared__ float strided[];
    unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    strided[t] = i < n ? x[i] : 0;
    for (unsigned s = 1; s < blockDim.x; s *= 2) {
        __syncthreads();
        unsigned at = 2 * s * t;
        if (at < blockDim.x) strided[at] += strided[at + s];
    }
    if (t == 0) sums[blockIdx.x] = strided[0];
}

// <<<3, 256>>>(real(1500), unset(3), 1500)
// gives close(sums.sum(), x.sum())
__global__ void reduce_add_on_load(const double* x, double* sums, int n) {
    __shared__ double part[256];
    int t = threadIdx.x, i = blockIdx.x * 512 + t;
    part[t] = (i < n ? x[i] : 0) + (i + 256 < n ? x[i + 256] : 0);
    __syncthreads();
    for (int s = 128; s > 0; s >>= 1) {
        if (t < s) part[t] += part[t + s];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}

// <<<2, 128>>>(ints(-99, 99, 256), unset(2))
// gives sums == x.reshape(2, 128).sum(1)
__global__ void reduce_volatile_warp(const int* x, int* sums) {
    __shared__ int part[128];
    int t = threadIdx.x;
    part[t] = x[blockIdx.x * 128 + t];
    __syncthreads();
    if (t < 64) part[t] += part[t + 64];
    __syncthreads();
    if (t < 32) {
        volatile int* v = part;
        v[t] += v[t + 32];  // may warn: race
        v[t] += v[t + 16];  // may warn: race
        v[t] += v[t + 8];   // may warn: race
        v[t] += v[t + 4];   // may warn: race
        v[t] += v[t + 2];   // may warn: race
        v[t] += v[t + 1];   // may warn: race
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}

template <int SIZE>
__device__ void fold_warp(volatile float* v, int t) {
    if (SIZE >= 64) v[t] += v[t + 32];  // may warn: race
    if (SIZE >= 32) v[t] += v[t + 16];  // may warn: race
    if (SIZE >= 16) v[t] += v[t + 8];   // may warn: race
    if (SIZE >= 8) v[t] += v[t + 4];    // may warn: race
    if (SIZE >= 4) v[t] += v[t + 2];    // may warn: race
    if (SIZE >= 2) v[t] += v[t + 1];    // may warn: race
}

// <<<2, 256>>>(real(3001), unset(2), 3001)
// gives close(sums.sum(), x.sum())
__global__ void reduce_unrolled_template(const float* x, float* sums, int n) {
    __shared__ float part[256];
    int t = threadIdx.x;
    part[t] = 0;
    for (int i = blockIdx.x * 256 + t; i < n; i += gridDim.x * 256) part[t] += x[i];
    __syncthreads();
    if (t < 128) part[t] += part[t + 128];
    __syncthreads();
    if (t < 64) part[t] += part[t + 64];
    __syncthreads();
    if (t < 32) fold_warp<256>(part, t);
    if (t == 0) sums[blockIdx.x] = part[0];
}

// <<<2, 64>>>(real(128), unset(2))
// gives close(sums, x.reshape(2, 64).sum(1))
__global__ void reduce_syncwarp(const float* x, float* sums) {
    __shared__ float part[64];
    int t = threadIdx.x;
    float sum = part[t] = x[blockIdx.x * 64 + t];
    __syncthreads();
    if (t >= 32) return;
    for (int s = 32; s > 0; s /= 2) {
        sum += part[t + s];
        __syncwarp();
        part[t] = sum;
        __syncwarp();
    }
    if (t == 0) sums[blockIdx.x] = sum;
}

__device__ float warp_sum(float value) {
    for (int s = 16; s > 0; s /= 2) value += __shfl_down_sync(0xffffffff, value, s);
    return value;
}

// <<<3, 160>>>(ints(-9, 9, 2000), zeros(1), 2000)
// gives total == x.sum()
__global__ void reduce_shuffle_atomic(const float* x, float* total, int n) {
    __shared__ float of_warp[32];
    int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += x[i];
    sum = warp_sum(sum);
    if (lane == 0) of_warp[warp] = sum;
    __syncthreads();
    sum = threadIdx.x < blockDim.x / warpSize ? of_warp[lane] : 0;
    if (warp == 0) sum = warp_sum(sum);
    if (threadIdx.x == 0) atomicAdd(total, sum);
}

__device__ unsigned blocks_done = 0;

// As CUDA's programming guide has it: volatile partial sums, and a fence on the writer's side only.
// <<<6, 32>>>(real(192), unset(6), unset(1))
// gives close(total, x.sum())
__global__ void reduce_last_block(const float* x, volatile float* partial, float* total) {
    __shared__ bool is_last;
    float sum = warp_sum(x[blockIdx.x * 32 + threadIdx.x]);
    if (threadIdx.x == 0) {
        partial[blockIdx.x] = sum;
        __threadfence();
        is_last = atomicInc(&blocks_done, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last) {
        sum = warp_sum(threadIdx.x < gridDim.x ? partial[threadIdx.x] : 0);
        if (threadIdx.x == 0) {
            *total = sum;
            blocks_done = 0;
        }
    }
}

// Every thread writes, one thread takes the ticket for all of them, and every thread of the last block reads.
// <<<5, 64>>>(ints(-99, 99, 5, 64), unset(5, 64), zeros(1), unset(64))
// gives totals == (x * x).sum(0)
__global__ void reduce_columns_last_block(const int* x, int* squares, unsigned* tickets, int* totals) {
    __shared__ unsigned ticket;
    int t = threadIdx.x, i = blockIdx.x * 64 + t;
    squares[i] = x[i] * x[i];
    __threadfence();
    __syncthreads();
    if (t == 0) ticket = atomicAdd(tickets, 1);
    __syncthreads();
    if (ticket != gridDim.x - 1) return;
    __threadfence();
    int sum = 0;
    for (int row = 0; row < gridDim.x; row++) sum += squares[row * 64 + t];
    totals[t] = sum;
}

// <<<2, 64>>>(ints(-99, 99, 256), unset(2))
// gives sums == before["x"].reshape(2, 128).sum(1)
__global__ void reduce_in_global_memory(int* x, int* sums) {
    int* mine = x + blockIdx.x * 128;
    for (int s = 64; s > 0; s /= 2) {
        if (threadIdx.x < s) mine[threadIdx.x] += mine[threadIdx.x + s];
        __syncthreads();
    }
    if (threadIdx.x == 0) sums[blockIdx.x] = mine[0];
}

// <<<1, 100>>>(real(100), unset(1))
// gives least == x.min()
__global__ void reduce_odd_block_size(const float* x, float* least) {
    __shared__ float part[128];
    int t = threadIdx.x;
    part[t] = x[t];
    for (int left = blockDim.x; left > 1; left = (left + 1) / 2) {
        __syncthreads();
        if (t < left / 2) part[t] = fminf(part[t], part[t + (left + 1) / 2]);
    }
    if (t == 0) *least = part[0];
}

// <<<3, 96>>>(shuffled(280), zeros(1), 280)
// gives best == (279 << 32) + x.argmax()
__global__ void argmax_packed(const unsigned* x, unsigned long long* best, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicMax(best, (unsigned long long)x[i] << 32 | i);
}

// <<<3, 64>>>(real(192), zeros(1))
// gives most == x.max()
__global__ void max_by_compare_and_swap(const float* x, float* most) {
    float mine = x[blockIdx.x * blockDim.x + threadIdx.x];
    int seen = 0, assumed;
    do {
        assumed = seen;
        seen = atomicCAS((int*)most, assumed, __float_as_int(fmaxf(mine, __int_as_float(assumed))));
    } while (seen != assumed);
}

// The programming guide's atomicAdd for doubles. Its first guess is a plain read, which the swap checks.
// <<<3, 64>>>(ints(-9, 9, 192), zeros(1))
// gives total == x.sum()
__global__ void add_by_compare_and_swap(const double* x, double* total) {
    double mine = x[blockIdx.x * blockDim.x + threadIdx.x];
    unsigned long long* word = (unsigned long long*)total;
    unsigned long long seen = *word, assumed;  // may warn: race
    do {
        assumed = seen;
        double sum = mine + __longlong_as_double(assumed);
        seen = atomicCAS(word, assumed, __double_as_longlong(sum));  // may warn: race
    } while (seen != assumed);
}

// The optimiser loads `most` in every thread, beside thread 0's later store. The source has no such race.
// <<<1, 128>>>(real(128), unset(128), unset(1))
// gives out[:32] == x[0]
__global__ void race_invented_by_optimiser(const float* x, float* out, float* last) {
    __shared__ float most;
    int t = threadIdx.x;
    if (t == 0) most = x[0];
    __syncthreads();
    float r = x[t];
    if (t < 32) r = most;
    __syncwarp();
    if (t == 0) most = x[1];
    out[t] = r;
    __syncthreads();
    if (t == 127) *last = most;
}
