#include <cassert>
#include <cstdio>

#define KERNEL extern "C" __global__ void

// Each thread follows its own script: for every step an action, an offset, and then what the block does.
enum { IDLE, READ, WRITE, ADD, READ_BYTE, WRITE_BYTE, READ_PAIR, WRITE_PAIR };
enum { NOTHING, SYNC_WARP, SYNC_BLOCK };

KERNEL scripted(const int2* script, const int* meetings, int steps, char* global, int in_shared, int* sums) {
    __shared__ __align__(8) char local[64];
    if (threadIdx.x < 16) ((int*)local)[threadIdx.x] = 0;
    __syncthreads();
    char* memory = in_shared ? local : global;
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    long long sum = 0;
    for (int step = 0; step < steps; step++) {
        int2 move = script[thread * steps + step];
        char* at = memory + (move.y & 255);
        long long value = (move.y >> 8) * 0x0101010101010101ll;
        if (move.x == READ) sum += *(int*)at;
        if (move.x == WRITE) *(int*)at = value;
        if (move.x == ADD) atomicAdd((int*)at, 0);
        if (move.x == READ_BYTE) sum += *at;
        if (move.x == WRITE_BYTE) *at = value;
        if (move.x == READ_PAIR) sum += *(long long*)at;
        if (move.x == WRITE_PAIR) *(long long*)at = value;
        if (meetings[step] == SYNC_WARP) __syncwarp();
        if (meetings[step] == SYNC_BLOCK) __syncthreads();
    }
    sums[thread] = sum ^ sum >> 32;
}

KERNEL many_reads_then_a_write(int* sums, int reads) {
    __shared__ int table[64];
    table[threadIdx.x] = 1;
    __syncthreads();
    int sum = threadIdx.x == 0 ? table[63] : 0;
    for (int k = 0; k < reads; k++) sum += table[(threadIdx.x * threadIdx.x * k + k * k * threadIdx.x / 7) % 61];
    if (threadIdx.x == 63) table[63] = sum;
    sums[threadIdx.x] = sum;
}

KERNEL hand_over(volatile int* data, int* flag, int fence) {
    if (blockIdx.x == gridDim.x - 1) {
        data[0] = 7;
        if (fence == 1) __threadfence_block();
        if (fence == 2) __threadfence();
        atomicExch(flag, 1);
    } else {
        while (atomicAdd(flag, 0) == 0) {}  // Waits for the last block.
        data[1 + blockIdx.x] = data[0];
    }
}

KERNEL locked(int* total, int* lock, int entry_fence, int exit_fence) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    if (entry_fence) __threadfence();
    *(volatile int*)total += 1;
    if (exit_fence) __threadfence();
    atomicExch(lock, 0);
}

KERNEL busy_waiting(int* flag, int* laps) {
    if (blockIdx.x == 1) atomicExch(flag, 1);
    while (atomicAdd(flag, 0) == 0) atomicAdd(laps, 1);
}

KERNEL patient(volatile int* flag, int* out) {
    int turns = 0;
    while (!*flag && turns < 20000) turns++;
    out[threadIdx.x] = turns;
}

KERNEL volatile_maximum(int* most) {
    __shared__ volatile int held[128];
    int t = threadIdx.x;
    held[t] = 128 - t;
    __syncthreads();
    for (int s = 64; s > 0; s /= 2)
        if (t < s && held[t + s] > held[t]) held[t] = held[t + s];
    if (t >= 32) held[t] = 0;
    if (t == 0) *most = held[0];
}

KERNEL copy(const float* from, float* to, int shift) { to[threadIdx.x] = from[(int)threadIdx.x + shift]; }

KERNEL wrapping_index(const float* from, float* to) { to[threadIdx.x] = from[threadIdx.x - 1]; }

KERNEL tile_overrun(int* out, int row) {
    __shared__ int tile[4][8], neighbour[32];
    neighbour[threadIdx.x] = 1;
    tile[row + threadIdx.x / 8][threadIdx.x % 8] = 2;
    __syncthreads();
    out[threadIdx.x] = neighbour[31 - threadIdx.x] + tile[3][7];
}

KERNEL nested_loops(int* out, int inner, int step) {
    for (int outer = 0; outer < 10; outer += step) {
        for (int k = 0; k < inner; k++) out[threadIdx.x] = out[threadIdx.x] * 3 + atomicAdd(out + 32, 1);
    }
}

KERNEL prints(int count) {
    for (int k = 0; k < count; k++)
        printf("%d|%5.2f|%-4s|%c|%llx|%*u|%hhd|%e|100%%\n", -(int)threadIdx.x, 2.5f, "ab", 'z', 1ll << 40, 3, 7u, 257, 1e3);
}

KERNEL asserts(int limit) { assert(threadIdx.x < limit); }

KERNEL heap(int* out, int count) {
    int* own = (int*)malloc(count * sizeof(int));
    for (int k = 0; k < 4; k++) ((volatile int*)own)[k] = threadIdx.x + k;
    out[threadIdx.x] = ((volatile int*)own)[3];
    free(own);
}

namespace tables {
__device__ int calls = 40;
__constant__ int weights[3] = {1, 2, 3};
}
__device__ int* counter = &tables::calls;

KERNEL variables(int* out) { out[0] = ++*counter * tables::weights[out[0]]; }

struct Mixed {
    char tag;
    short small[3];
    double large;
};

__device__ __noinline__ Mixed rotated(Mixed m, int by) {
    Mixed result = m;
    for (int k = 0; k < 3; k++) result.small[k] = m.small[(k + by) % 3];
    result.large += m.tag;
    return by > 1 ? rotated(result, by - 1) : result;
}

KERNEL struct_calls(int* out) {
    Mixed m = rotated({char(-threadIdx.x), {1, 2, 3}, 0.5}, threadIdx.x % 4);
    out[threadIdx.x] = 100 * m.small[0] + int(2 * m.large);
}

__device__ __noinline__ int from_neighbour(int value) { return __shfl_xor_sync(~0u, value, 1); }

KERNEL shuffles_across_branches(int* out) {
    int t = threadIdx.x;
    if (t % 2) out[t] = 1000 + from_neighbour(t);
    else out[t] = from_neighbour(-t) * 2;
}
