// Synchronisation other than a whole block's barrier.

// <<<6, 32>>>(zeros(1), zeros(1))
// gives total == 21
__global__ void lock_per_block(int* lock, int* total) {
    if (threadIdx.x != 0) return;
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    *total += blockIdx.x + 1;
    __threadfence();
    atomicExch(lock, 0);
}

// Lanes of one warp contend, which needs independent thread scheduling.
// <<<2, 64>>>(ints(0, 3, 128), zeros(3), zeros(3))
// gives counts == np.bincount(x)
__global__ void lock_per_bucket(const int* x, int* locks, int* counts) {
    int bucket = x[blockIdx.x * blockDim.x + threadIdx.x];
    while (atomicCAS(&locks[bucket], 0, 1) != 0) {}
    __threadfence();
    counts[bucket]++;
    __threadfence();
    atomicExch(&locks[bucket], 0);
}

// <<<2, 96>>>(unset(2))
// gives totals == 96 * 95 // 2
__global__ void lock_in_shared_memory(int* totals) {
    __shared__ int lock, total;
    if (threadIdx.x == 0) lock = total = 0;
    __syncthreads();
    for (bool done = false; !done;)
        if (atomicExch(&lock, 1) == 0) {
            __threadfence_block();
            total += threadIdx.x;
            __threadfence_block();
            atomicExch(&lock, 0);
            done = true;
        }
    __syncthreads();
    if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

// One thread holds the lock on behalf of its whole block.
// <<<4, 64>>>(ints(-9, 9, 4, 64), zeros(2), zeros(64))
// gives sums == x.sum(0)
__global__ void lock_by_ticket(const int* x, unsigned* turns, int* sums) {
    if (threadIdx.x == 0) {
        unsigned ticket = atomicAdd(&turns[0], 1);
        while (atomicAdd(&turns[1], 0) != ticket) __nanosleep(20);
        __threadfence();
    }
    __syncthreads();
    int column = (threadIdx.x + 17 * blockIdx.x) % 64;
    sums[column] += x[blockIdx.x * 64 + column];
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(&turns[1], 1);
    }
}

// The first warp waits for the last.
// <<<1, 96>>>(ints(0, 99, 32), unset(32))
// gives y == x[::-1]
__global__ void flag_between_warps(const int* x, int* y) {
    __shared__ int parcel[32];
    __shared__ volatile int ready;
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    if (threadIdx.x == 0) ready = 0;
    __syncthreads();
    if (warp == 2) {
        parcel[lane] = x[lane];
        __syncwarp();
        __threadfence_block();
        if (lane == 0) ready = 1;
    } else if (warp == 0) {
        while (!ready) {}
        __threadfence_block();
        y[lane] = parcel[31 - lane];
    }
}

// Earlier blocks wait for later ones, which a GPU allows while all of them are resident.
// <<<4, 32>>>(ints(0, 99, 128), unset(128), zeros(1), unset(128))
// gives y == 2 * x[::-1]
__global__ void barrier_across_blocks(const int* x, int* doubled, int* arrived, int* y) {
    int i = blockIdx.x * 32 + threadIdx.x;
    doubled[i] = 2 * x[i];
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(arrived, 1);
        while (atomicAdd(arrived, 0) < gridDim.x) {}
        __threadfence();
    }
    __syncthreads();
    y[i] = doubled[127 - i];
}

// <<<1, 64>>>(ints(0, 99, 3, 32), unset(32))
// gives y == x.sum(0)[::-1]
__global__ void named_barriers(const int* x, int* y) {
    __shared__ int parcel[32];
    int lane = threadIdx.x % 32, sum = 0;
    for (int round = 0; round < 3; round++)
        if (threadIdx.x >= 32) {
            parcel[lane] = x[round * 32 + lane];
            asm volatile("bar.arrive 1, 64;" ::: "memory");
            asm volatile("bar.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            sum += parcel[31 - lane];
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    if (threadIdx.x < 32) y[lane] = sum;
}

// <<<1, 64>>>(ints(0, 99, 64), unset(64))
// gives y == x.reshape(4, 16)[:, ::-1].ravel()
__global__ void half_warps_apart(const int* x, int* y) {
    __shared__ int held[64];
    int t = threadIdx.x;
    held[t] = x[t];
    if (t % 32 < 16) {
        __syncwarp(0x0000ffff);
        y[t] = held[t ^ 15];
    } else {
        __syncwarp(0xffff0000);
        y[t] = held[t ^ 15];
    }
}

// Since Volta, lanes may meet at different __syncwarp calls with the same mask.
// <<<1, 32>>>(ints(0, 99, 32), zeros(2, 32))
// gives y.sum(0) == (x * np.tile([1, -1], 16)).reshape(16, 2)[:, ::-1].ravel()
__global__ void syncwarp_in_both_branches(const int* x, int* y) {
    __shared__ int held[32];
    int t = threadIdx.x;
    if (t % 2) {
        held[t] = -x[t];
        __syncwarp();
        y[t] = held[t - 1];
    } else {
        held[t] = x[t];
        __syncwarp();
        y[32 + t] = held[t + 1];
    }
}

// <<<1, 64>>>(ints(-99, 99, 64), unset(8, 64))
// gives out[0] == x.reshape(2, 32).min(1).repeat(32)
__global__ void warp_primitives(const int* x, int* out) {
    int t = threadIdx.x, value = x[t], same;
    out[t] = __reduce_min_sync(0xffffffff, value);
    out[64 + t] = __reduce_xor_sync(0xffffffff, value);
    out[128 + t] = __all_sync(0xffffffff, value > -98) + 2 * __any_sync(0xffffffff, value > 95);
    out[192 + t] = __shfl_sync(0xffffffff, value, t + 3, 8);
    out[256 + t] = __shfl_up_sync(0xffffffff, (long long)value << 33, 2, 16) >> 30;
    out[320 + t] = __match_all_sync(0xffffffff, t / 48, &same) + same;
    out[384 + t] = __reduce_add_sync(0xff << (t % 32 / 8 * 8), value);
    out[448 + t] = __syncthreads_and(value > -100) + __shfl_xor_sync(0xffffffff, value * 0.5, 5);
}

// The block's last warp has 8 lanes, and the mask names all 32.
// <<<1, 40>>>(ints(0, 99, 40), unset(40))
// gives y == x.reshape(5, 8).sum(1).repeat(8)
__global__ void shuffle_in_partial_warp(const int* x, int* y) {
    int sum = x[threadIdx.x];
    for (int s = 4; s > 0; s /= 2) sum += __shfl_xor_sync(0xffffffff, sum, s);
    y[threadIdx.x] = sum;
}

// <<<2, 64>>>(ints(-9, 9, 128), zeros(128), zeros(1))
// gives np.sort(kept[: count[0]]) == np.sort(x[x > 0])
// varies kept
__global__ void append_aggregated(const int* x, int* kept, int* count) {
    int value = x[blockIdx.x * blockDim.x + threadIdx.x], lane = threadIdx.x % 32;
    if (value <= 0) return;
    unsigned active = __activemask();
    int leader = __ffs(active) - 1, first;
    if (lane == leader) first = atomicAdd(count, __popc(active));
    kept[__shfl_sync(active, first, leader) + __popc(active & ((1u << lane) - 1))] = value;
}

// <<<2, 48>>>(ints(1, 999, 96), np.full(9, 500))
// gives cells[:3] == [500 - x.sum(), x.min(), x.max()]
__global__ void every_atomic(const int* x, int* cells) {
    int value = x[blockIdx.x * blockDim.x + threadIdx.x];
    atomicSub(&cells[0], value);
    atomicMin(&cells[1], value);
    atomicMax(&cells[2], value);
    atomicAnd(&cells[3], value | 0x150);
    atomicOr(&cells[4], value << 8);
    atomicXor(&cells[5], value);
    atomicInc((unsigned*)&cells[6], 520);
    atomicDec((unsigned*)&cells[7], 40);
    atomicAdd_system(&cells[8], 2);
}
