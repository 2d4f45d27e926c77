// Histograms, sorts and sparse matrices: the data decides the addresses.

// <<<3, 128>>>(ints(0, 256, 1000), zeros(16), 1000)
// gives bins == np.bincount(text // 16)
__global__ void histogram_global(const unsigned char* text, unsigned* bins, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[text[i] / 16], 1);
}

// <<<3, 64>>>(ints(0, 100, 2000), zeros(100), 2000)
// gives bins == np.bincount(x)
__global__ void histogram_private(const int* x, unsigned* bins, int n) {
    __shared__ unsigned mine[100];
    for (int b = threadIdx.x; b < 100; b += blockDim.x) mine[b] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&mine[x[i]], 1);
    __syncthreads();
    for (int b = threadIdx.x; b < 100; b += blockDim.x)
        if (mine[b]) atomicAdd(&bins[b], mine[b]);
}

// <<<2, 96>>>(ints(0, 7, 170), zeros(7), 170)
// gives bins == np.bincount(x)
__global__ void histogram_matched(const int* x, int* bins, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned present = __ballot_sync(0xffffffff, i < n);
    if (i < n) {
        unsigned peers = __match_any_sync(present, x[i]);
        if (threadIdx.x % 32 == __ffs(peers) - 1) atomicAdd(&bins[x[i]], __popc(peers));
    }
}

// <<<2, 128>>>(real(2, 128))
// gives keys == np.sort(before["keys"])
__global__ void sort_bitonic(float* keys) {
    __shared__ float held[128];
    int t = threadIdx.x;
    held[t] = keys[blockIdx.x * 128 + t];
    __syncthreads();
    for (int size = 2; size <= 128; size *= 2)
        for (int s = size / 2; s > 0; s /= 2) {
            int partner = t ^ s;
            if (partner > t && (held[t] > held[partner]) == ((t & size) == 0)) {
                float moved = held[t];
                held[t] = held[partner];
                held[partner] = moved;
            }
            __syncthreads();
        }
    keys[blockIdx.x * 128 + t] = held[t];
}

// <<<1, 40>>>(shuffled(77), 77)
// gives keys == np.arange(77)
__global__ void sort_odd_even(short* keys, int n) {
    for (int calm = 0, phase = 0; calm < 2; phase ^= 1) {
        int i = 2 * threadIdx.x + phase;
        bool swaps = i + 1 < n && keys[i] > keys[i + 1];
        if (swaps) {
            short moved = keys[i];
            keys[i] = keys[i + 1];
            keys[i + 1] = moved;
        }
        calm = __syncthreads_or(swaps) ? 0 : calm + 1;
    }
}

// <<<1, 128>>>(ints(0, 1024, 128), unset(128))
// gives sorted == np.sort(keys)
__global__ void sort_radix(const unsigned* keys, unsigned* sorted) {
    __shared__ unsigned held[128], ones_in[4];
    unsigned t = threadIdx.x, key = keys[t];
    for (int bit = 0; bit < 10; bit++) {
        unsigned one = key >> bit & 1, votes = __ballot_sync(0xffffffff, one);
        if (t % 32 == 0) ones_in[t / 32] = __popc(votes);
        int zeros = __syncthreads_count(!one), ones_before = __popc(votes & ((1u << t % 32) - 1));
        for (int warp = 0; warp < t / 32; warp++) ones_before += ones_in[warp];
        held[one ? zeros + ones_before : t - ones_before] = key;
        __syncthreads();
        key = held[t];
    }
    sorted[t] = key;
}

__device__ int taken_from_first(int k, const int* a, int m, const int* b, int n) {
    int low = max(0, k - n), high = min(k, m);
    while (low < high) {
        int i = (low + high) / 2;
        if (a[i] <= b[k - i - 1]) low = i + 1;
        else high = i;
    }
    return low;
}

// <<<2, 20>>>(np.sort(ints(0, 99, 110)), np.sort(ints(0, 99, 83)), unset(193), 110, 83)
// gives merged == np.sort(np.concatenate([a, b]))
__global__ void merge_by_rank(const int* a, const int* b, int* merged, int m, int n) {
    int k = min((blockIdx.x * blockDim.x + threadIdx.x) * 5, m + n);
    int i = taken_from_first(k, a, m, b, n), j = k - i;
    for (int end = min(k + 5, m + n); k < end; k++)
        merged[k] = j == n || (i < m && a[i] <= b[j]) ? a[i++] : b[j++];
}

// <<<2, 32>>>(np.arange(51) ** 2 // 5, ints(0, 40, 500), real(500), real(40), unset(50), 50)
// gives close(y, np.diff(np.r_[0, (a * x[columns]).cumsum()][starts]))
__global__ void spmv_csr(const int* starts, const int* columns, const float* a, const float* x,
                         float* y, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    float sum = 0;
    for (int k = starts[row]; k < starts[row + 1]; k++) sum += a[k] * x[columns[k]];
    y[row] = sum;
}

// <<<5, (32, 4)>>>(np.arange(19) ** 2 * 2, ints(0, 40, 648), real(648), real(40), unset(18), 18)
// gives close(y, np.diff(np.r_[0, (a * x[at]).cumsum()][starts]))
__global__ void spmv_warp_per_row(const int* starts, const int* at, const float* a, const float* x,
                                  float* y, int n) {
    int row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= n) return;
    float sum = 0;
    for (int k = starts[row] + threadIdx.x; k < starts[row + 1]; k += 32) sum += a[k] * __ldg(&x[at[k]]);
    for (int s = 16; s > 0; s /= 2) sum += __shfl_xor_sync(0xffffffff, sum, s);
    if (threadIdx.x == 0) y[row] = sum;
}

// <<<3, 100>>>(ints(0, 20, 300), ints(0, 30, 300), ints(-9, 9, 300), ints(-9, 9, 30), zeros(20))
// gives y == np.bincount(rows, a * x[columns])
__global__ void spmv_coo(const int* rows, const int* columns, const double* a, const double* x, double* y) {
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&y[rows[k]], a[k] * x[columns[k]]);
}

// Many threads, of several blocks, store the same value in one place.
// <<<3, 64>>>(ints(0, 50, 192), ints(0, 50, 192), ints(0, 2, 50), zeros(50), zeros(1))
// gives next == (np.bincount(to, frontier[from_], 50) > 0)
__global__ void frontier_step(const int* from_, const int* to, const bool* frontier, bool* next, int* more) {
    int edge = blockIdx.x * blockDim.x + threadIdx.x;
    if (frontier[from_[edge]]) {
        next[to[edge]] = true;
        *more = 1;
    }
}

// <<<2, 64>>>(ints(1, 60, 128), zeros(101), zeros(1))
// gives distinct == len(set(keys))
// varies table
__global__ void hash_set_insert(const int* keys, int* table, int* distinct) {
    int key = keys[blockIdx.x * blockDim.x + threadIdx.x];
    for (int slot = key * key % 101;; slot = (slot + 1) % 101) {
        int found = atomicCAS(&table[slot], 0, key);
        if (found == 0) atomicAdd(distinct, 1);
        if (found == 0 || found == key) return;
    }
}
