// Access patterns whose cost is easy to work out on paper. test_counters.py varies their last arguments.

// <<<1, 32>>>(ints(0, 9, 1024), unset(32), 1, 0)
// gives y == x[:32]
__global__ void global_stride(const float* x, float* y, int stride, int offset) {
    y[threadIdx.x] = x[threadIdx.x * stride + offset];
}

template <typename T>
__device__ void read_with_stride(const float* x, float* y, int stride) {
    extern __shared__ float4 banked[];
    T* held = (T*)banked;
    if (stride || threadIdx.x == 0) held[threadIdx.x * stride] = ((const T*)x)[threadIdx.x];
    __syncthreads();
    ((T*)y)[threadIdx.x] = held[(threadIdx.x ^ 1) * stride];
}

// <<<1, 32, 8192>>>(ints(0, 9, 32), unset(32), 1)
__global__ void shared_stride_4_bytes(const float* x, float* y, int stride) {
    read_with_stride<float>(x, y, stride);
}

// <<<1, 32, 8192>>>(ints(0, 9, 64), unset(64), 1)
__global__ void shared_stride_8_bytes(const float* x, float* y, int stride) {
    read_with_stride<double>(x, y, stride);
}

// <<<1, 32, 8192>>>(ints(0, 9, 128), unset(128), 1)
__global__ void shared_stride_16_bytes(const float* x, float* y, int stride) {
    read_with_stride<float4>(x, y, stride);
}

// <<<2, 128>>>(zeros(256), 200)
// gives y.sum() == 200
__global__ void one_branch(int* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = 1;
}
