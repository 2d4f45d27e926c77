// Cooperative groups, CUB and libcu++.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>

namespace cg = cooperative_groups;

__device__ int group_sum(cg::thread_group group, int* held, int value) {
    int rank = group.thread_rank();
    for (int s = group.size() / 2; s > 0; s /= 2) {
        held[rank] = value;
        group.sync();
        if (rank < s) value += held[rank + s];
        group.sync();
    }
    return value;
}

// <<<1, 64>>>(ints(-99, 99, 64), unset(5))
// gives sums == [*x.reshape(4, 16).sum(1), x.sum()]
__global__ void groups_of_any_size(const int* x, int* sums) {
    __shared__ int held[64];
    cg::thread_block block = cg::this_thread_block();
    int t = block.thread_rank(), all = group_sum(block, held, x[t]);
    int part = group_sum(cg::tiled_partition(block, 16), held + t / 16 * 16, x[t]);
    if (t % 16 == 0) sums[t / 16] = part;
    if (t == 0) sums[4] = all;
}

// <<<1, 64>>>(ints(-99, 99, 64), unset(2, 64))
// gives out == [x.reshape(8, 8).max(1).repeat(8), x.reshape(8, 8).cumsum(1).ravel()]
__global__ void tiles_reduce_and_scan(const float* x, float* out) {
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    out[threadIdx.x] = cg::reduce(tile, x[threadIdx.x], cg::greater<float>());
    out[64 + threadIdx.x] = cg::inclusive_scan(tile, x[threadIdx.x]);
}

// <<<2, 64>>>(ints(-99, 99, 128), zeros(1))
// gives total == x[x > 0].sum()
__global__ void coalesced_group_sum(const int* x, int* total) {
    int value = x[cg::this_grid().thread_rank()];
    if (value > 0) {
        cg::coalesced_group active = cg::coalesced_threads();
        int sum = cg::reduce(active, value, cg::plus<int>());
        if (active.thread_rank() == 0) atomicAdd(total, sum);
    }
}

// <<<2, 96>>>(real(150), unset(2), 150)
// gives close(sums, [x[:96].sum(), x[96:].sum()])
__global__ void cub_reduce(const float* x, float* sums, int n) {
    using Reduce = cub::BlockReduce<float, 96>;
    __shared__ Reduce::TempStorage storage;
    int i = blockIdx.x * 96 + threadIdx.x;
    float sum = Reduce(storage).Sum(i < n ? x[i] : 0, min(96, n - (int)blockIdx.x * 96));
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// <<<1, 64>>>(ints(0, 9, 192), unset(192))
// gives y == x.cumsum() - x
__global__ void cub_load_and_scan(const int* x, int* y) {
    using Load = cub::BlockLoad<int, 64, 3, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Scan = cub::BlockScan<int, 64>;
    __shared__ union {
        Load::TempStorage load;
        Scan::TempStorage scan;
    } storage;
    int items[3];
    Load(storage.load).Load(x, items);
    __syncthreads();
    Scan(storage.scan).ExclusiveSum(items, items);
    for (int k = 0; k < 3; k++) y[threadIdx.x * 3 + k] = items[k];
}

// <<<1, 64>>>(ints(0, 256, 128), unset(128))
// gives sorted == np.sort(keys)
__global__ void cub_radix_sort(const unsigned* keys, unsigned* sorted) {
    using Sort = cub::BlockRadixSort<unsigned, 64, 2>;
    __shared__ Sort::TempStorage storage;
    unsigned items[2] = {keys[2 * threadIdx.x], keys[2 * threadIdx.x + 1]};
    Sort(storage).Sort(items, 0, 8);
    sorted[2 * threadIdx.x] = items[0], sorted[2 * threadIdx.x + 1] = items[1];
}

// <<<4, 32>>>(zeros(1), np.ones(1))
// gives value == ((1 * 10 * 10 + 1) * 10 + 2) * 10 + 3
__global__ void release_and_acquire(int* turn, int* value) {
    if (threadIdx.x != 0) return;
    cuda::atomic_ref<int, cuda::thread_scope_device> whose(*turn);
    while (whose.load(cuda::memory_order_acquire) != blockIdx.x) {}
    *value = *value * 10 + blockIdx.x;
    whose.store(blockIdx.x + 1, cuda::memory_order_release);
}
