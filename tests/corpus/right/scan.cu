// Prefix sums, within a block and across the grid.

// <<<1, 128>>>(real(100), unset(100), 100)
// gives close(y, x.cumsum())
__global__ void scan_kogge_stone(const float* x, float* y, int n) {
    __shared__ float run[128];
    int t = threadIdx.x;
    run[t] = t < n ? x[t] : 0;
    for (int s = 1; s < blockDim.x; s *= 2) {
        __syncthreads();
        float sum;
        if (t >= s) sum = run[t] + run[t - s];
        __syncthreads();
        if (t >= s) run[t] = sum;
    }
    if (t < n) y[t] = run[t];
}

// <<<1, 96, 768>>>(ints(-9, 9, 96), unset(96))
// gives y == x.cumsum()
__global__ void scan_double_buffered(const int* x, int* y) {
    extern __shared__ int halves[];
    int t = threadIdx.x, *from = halves, *to = halves + blockDim.x;
    from[t] = x[t];
    __syncthreads();
    for (int s = 1; s < blockDim.x; s *= 2) {
        to[t] = t >= s ? from[t] + from[t - s] : from[t];
        __syncthreads();
        int* spent = from;
        from = to;
        to = spent;
    }
    y[t] = from[t];
}

// <<<1, 64>>>(real(128), unset(128))
// gives close(y, x.cumsum())
__global__ void scan_brent_kung(const float* x, float* y) {
    __shared__ float run[128];
    int t = threadIdx.x;
    run[t] = x[t];
    run[t + 64] = x[t + 64];
    for (int s = 1; s <= 64; s *= 2) {
        __syncthreads();
        int at = (t + 1) * 2 * s - 1;
        if (at < 128) run[at] += run[at - s];
    }
    for (int s = 32; s > 0; s /= 2) {
        __syncthreads();
        int at = (t + 1) * 2 * s - 1;
        if (at + s < 128) run[at + s] += run[at];
    }
    __syncthreads();
    y[t] = run[t];
    y[t + 64] = run[t + 64];
}

__device__ int padded(int i) { return i + i / 32; }

// <<<1, 64>>>(ints(0, 9, 128), unset(128))
// gives y == x.cumsum() - x
__global__ void scan_blelloch(const int* x, int* y) {
    __shared__ int tree[128 + 4];
    int t = threadIdx.x, step = 1;
    tree[padded(t)] = x[t];
    tree[padded(t + 64)] = x[t + 64];
    for (int pairs = 64; pairs > 0; pairs /= 2, step *= 2) {
        __syncthreads();
        if (t < pairs) tree[padded(step * (2 * t + 2) - 1)] += tree[padded(step * (2 * t + 1) - 1)];
    }
    if (t == 0) tree[padded(127)] = 0;
    for (int pairs = 1; pairs < 128; pairs *= 2) {
        step /= 2;
        __syncthreads();
        if (t < pairs) {
            int left = padded(step * (2 * t + 1) - 1), right = padded(step * (2 * t + 2) - 1);
            int carried = tree[left];
            tree[left] = tree[right];
            tree[right] += carried;
        }
    }
    __syncthreads();
    y[t] = tree[padded(t)];
    y[t + 64] = tree[padded(t + 64)];
}

__device__ int warp_scan(int value) {
    for (int s = 1; s < 32; s *= 2) {
        int below = __shfl_up_sync(0xffffffff, value, s);
        if (threadIdx.x % 32 >= s) value += below;
    }
    return value;
}

__device__ int block_scan(int value) {
    __shared__ int of_warp[32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    value = warp_scan(value);
    if (lane == 31) of_warp[warp] = value;
    __syncthreads();
    if (warp == 0) of_warp[lane] = warp_scan(lane < blockDim.x / 32 ? of_warp[lane] : 0);
    __syncthreads();
    value += warp ? of_warp[warp - 1] : 0;
    __syncthreads();
    return value;
}

// <<<1, 1024>>>(ints(0, 2, 1024), unset(1024))
// gives y == x.cumsum()
__global__ void scan_shuffles(const int* x, int* y) { y[threadIdx.x] = block_scan(x[threadIdx.x]); }

__device__ int take_ticket(int* tickets) {
    __shared__ int ticket;
    if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
    __syncthreads();
    return ticket;
}

// <<<5, 64>>>(ints(0, 9, 320), unset(320), zeros(1), zeros(6), zeros(6))
// gives y == x.cumsum()
__global__ void scan_chained(const int* x, int* y, int* tickets, int* ready, int* carried) {
    __shared__ int earlier;
    int tile = take_ticket(tickets), i = tile * 64 + threadIdx.x;
    int sum = block_scan(x[i]);
    if (threadIdx.x == 63) {
        while (tile > 0 && atomicAdd(&ready[tile], 0) == 0) {}
        __threadfence();
        earlier = carried[tile];
        carried[tile + 1] = earlier + sum;
        __threadfence();
        atomicAdd(&ready[tile + 1], 1);
    }
    __syncthreads();
    y[i] = earlier + sum;
}

enum Status { NOTHING, AGGREGATE, PREFIX };

// <<<6, 64>>>(ints(0, 9, 384), unset(384), zeros(1), zeros(6), unset(6), unset(6))
// gives y == x.cumsum()
__global__ void scan_look_back(const int* x, int* y, int* tickets, volatile int* status, int* own, int* all) {
    __shared__ int earlier;
    int tile = take_ticket(tickets), i = tile * 64 + threadIdx.x;
    int sum = block_scan(x[i]);
    if (threadIdx.x == 63) {
        own[tile] = sum;
        __threadfence();
        status[tile] = AGGREGATE;
        int found = 0;
        for (int other = tile - 1, seen = NOTHING; other >= 0 && seen != PREFIX; other--) {
            while ((seen = status[other]) == NOTHING) {}
            __threadfence();
            found += seen == PREFIX ? all[other] : own[other];
        }
        all[tile] = found + sum;
        __threadfence();
        status[tile] = PREFIX;
        earlier = found;
    }
    __syncthreads();
    y[i] = earlier + sum;
}

// Status and value share one word, so no fence is needed. A whole warp looks back at once.
// <<<40, 32>>>(ints(0, 2, 1280), unset(40), zeros(1), zeros(40))
// gives ends == x.cumsum()[31::32]
__global__ void scan_look_back_packed(const int* x, int* ends, int* tickets, unsigned long long* words) {
    int tile = take_ticket(tickets), lane = threadIdx.x, found = 0;
    int sum = __shfl_sync(0xffffffff, warp_scan(x[tile * 32 + lane]), 31);
    if (lane == 0) atomicExch(&words[tile], (unsigned long long)AGGREGATE << 32 | sum);
    for (int other = tile - 1 - lane;; other -= 32) {
        unsigned long long word = (unsigned long long)PREFIX << 32;
        do {
            if (other >= 0) word = ((volatile unsigned long long*)words)[other];
        } while (__any_sync(0xffffffff, word >> 32 == NOTHING));
        unsigned complete = __ballot_sync(0xffffffff, word >> 32 == PREFIX);
        found += __reduce_add_sync(0xffffffff, !complete || lane < __ffs(complete) ? (int)word : 0);
        if (complete) break;
    }
    if (lane == 0) {
        atomicExch(&words[tile], (unsigned long long)PREFIX << 32 | found + sum);
        ends[tile] = found + sum;
    }
}

// <<<1, 128>>>(ints(-9, 9, 300), zeros(300), unset(1), 300)
// gives kept[: count[0]] == x[x > 0]
__global__ void compact_positive(const int* x, int* kept, int* count, int n) {
    int done = 0;
    for (int base = 0; base < n; base += blockDim.x) {
        int i = base + threadIdx.x;
        bool keep = i < n && x[i] > 0;
        int place = done + block_scan(keep) - 1;
        if (keep) kept[place] = x[i];
        done += __syncthreads_count(keep);
    }
    if (threadIdx.x == 0) *count = done;
}
