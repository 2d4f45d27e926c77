// What C++ and the device library offer beyond loops and arrays.
#include <cassert>
#include <cstdio>

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

// <<<1, 40>>>(ints(0, 9, 40), unset(40))
// gives y == np.array([0, 1, 1, 2, 3, 5, 8, 13, 21])[x]
__global__ void recursion(const int* x, int* y) { y[threadIdx.x] = fibonacci(x[threadIdx.x]); }

__device__ int add(int a, int b) { return a + b; }
__device__ int multiply(int a, int b) { return a * b; }
__device__ int larger(int a, int b) { return max(a, b); }
__device__ int (*operations[3])(int, int) = {add, multiply, larger};

// <<<1, 48>>>(ints(0, 3, 48), ints(-9, 9, 48), unset(48))
// gives y == np.choose(which, [x + 3, x * 3, np.maximum(x, 3)])
__global__ void function_pointers(const int* which, const int* x, int* y) {
    y[threadIdx.x] = operations[which[threadIdx.x]](x[threadIdx.x], 3);
}

struct Shape {
    __device__ virtual int corners(int size) const = 0;
};
struct Square : Shape {
    __device__ int corners(int size) const override { return 4 * size; }
};
struct Triangle : Shape {
    __device__ int corners(int size) const override { return 3 * size; }
};
__device__ __noinline__ int ask(const Shape& shape, int size) { return shape.corners(size); }

// <<<1, 32>>>(ints(0, 9, 32), unset(32))
// gives y == np.where(x % 2, 4, 3) * x
__global__ void virtual_calls(const int* x, int* y) {
    Square square;
    Triangle triangle;
    int size = x[threadIdx.x];
    y[threadIdx.x] = ask(size % 2 ? (Shape&)square : (Shape&)triangle, size);
}

// <<<1, 50>>>(ints(0, 99, 58), unset(50))
// gives y == np.median(windows(x, 9), 1)
__global__ void median_in_local_array(const int* x, int* y) {
    int window[9];
#pragma unroll 1
    for (int i = 0; i < 9; i++) {
        int value = x[threadIdx.x + i], j = i;
        for (; j > 0 && window[j - 1] > value; j--) window[j] = window[j - 1];
        window[j] = value;
    }
    y[threadIdx.x] = window[4];
}

__device__ __noinline__ int sum_of_four(const int* x) { return x[0] + x[1] + x[2] + x[3]; }
__constant__ int primes[4] = {2, 3, 5, 7};
__device__ int squares_table[4] = {1, 4, 9, 16};

// One load instruction serves five memory spaces at once.
// <<<1, 35>>>(ints(0, 9, 4), unset(35))
// gives y == np.tile([x.sum(), 6, 4 * x[0], 17, 30], 7)
__global__ void generic_pointers(const int* x, int* y) {
    __shared__ int in_shared[4];
    int t = threadIdx.x, in_local[4] = {x[0], x[0], x[0], x[0]};
    if (t < 4) in_shared[t] = t;
    __syncthreads();
    const int* choices[5] = {x, in_shared, in_local, primes, squares_table};
    y[t] = sum_of_four(choices[t % 5]);
}

__device__ __noinline__ int rotated(int* held, int value) {
    held[threadIdx.x] = value;
    __syncthreads();
    value = held[(threadIdx.x + 1) % blockDim.x];
    __syncthreads();
    return value;
}

// <<<1, 80>>>(ints(0, 99, 80), unset(80))
// gives y == np.roll(x, -2)
__global__ void barrier_in_a_call(const int* x, int* y) {
    __shared__ int held[80];
    y[threadIdx.x] = rotated(held, rotated(held, x[threadIdx.x]));
}

struct Tagged {
    char tag;
    double value;
    short rank;
};
__device__ __noinline__ Tagged promoted(Tagged item) {
    item.rank++;
    return item;
}

// Copying a struct copies its padding, which nothing has set.
// <<<1, 32>>>(real(32), unset(32))
// gives close(y, x[::-1] + 3)
__global__ void structs_with_padding(const double* x, double* y) {
    __shared__ Tagged items[32];
    int t = threadIdx.x;
    items[t].tag = 2, items[t].value = x[t], items[t].rank = 0;
    __syncthreads();
    Tagged item = promoted(items[31 - t]);  // may warn: uninitialized-read
    y[t] = item.value + (item.tag + item.rank);
}

// <<<1, 64>>>(ints(1, 200, 64), unset(64))
__global__ void tangled_control_flow(const int* x, int* steps) {
    int n = x[threadIdx.x], count = 0;
again:
    while (n != 1) {
        switch (n % 8) {
            case 0: n /= 2, count++;  // Falls through.
            case 4: n /= 2, count++;
            case 2:
            case 6: n /= 2; break;
            case 3: n = 3 * n + 1, count++; goto again;
            case 5: if (__builtin_expect(count > 60, 0)) goto enough;
            default: n = 3 * n + 1;
        }
        count++;
    }
enough:
    steps[threadIdx.x] = count;
}

// <<<1, 32>>>(ints(-(2**31), 2**31, 32), ints(1, 999, 32), unset(8, 32))
// gives out[0] == np.fmod(x.astype(int) * x, d)
__global__ void integer_intrinsics(const int* x, const int* d, int* out) {
    int t = threadIdx.x, a = x[t], b = d[t];
    out[t] = (long long)a * a % b;
    out[32 + t] = a / b + a % 7;
    out[64 + t] = __clz(a) + 64 * __popc(a) + 4096 * __ffs(a);
    out[96 + t] = __brev(a) ^ __byte_perm(a, b, 0x5140);
    out[128 + t] = __mulhi(a, b) ^ __umul64hi((unsigned long long)a << 20, a);
    out[160 + t] = __funnelshift_l(a, b, t) ^ __sad(a, b, 1);
    out[192 + t] = __dp4a(a, b, t) ^ __vaddus4(a, b);
    out[224 + t] = (signed char)a * (unsigned short)a + __mul24(a, b);
}

// <<<1, 32>>>(real(32) * 4, unset(12, 32))
// gives close(out[:4], [np.exp(x), np.sin(x * 2**20), np.log(abs(x)), abs(x) ** 1.5])
// within 1e-5
__global__ void float_math(const float* x, float* out) {
    int t = threadIdx.x;
    float a = x[t], size = fabsf(a);
    float results[] = {expf(a),        sinf(a * 1048576), logf(size),       powf(size, 1.5f),
                       tanhf(a),       erff(a),           atan2f(a, 0.3f),  rsqrtf(size),
                       fmodf(a, 0.7f), __expf(a),         __fdividef(1, a), __cosf(a / 2)};
    for (int k = 0; k < 12; k++) out[k * 32 + t] = results[k];
}

// <<<1, 32>>>(real(32) * 4, unset(6, 32))
// gives close(out[:4], [np.exp(x), np.cos(x * 2**40), np.log(abs(x)), abs(x) ** x])
// within 1e-14
__global__ void double_math(const double* x, double* out) {
    int t = threadIdx.x;
    double a = x[t];
    double results[] = {exp(a), cos(a * 0x1p40), log(fabs(a)), pow(fabs(a), a), cbrt(a), hypot(a, 2.0)};
    for (int k = 0; k < 6; k++) out[k * 32 + t] = results[k];
}

// <<<1, 32>>>(real(32) * 99, unset(8, 32))
// gives out[:2] == [np.sqrt(abs(x)), 1 / x]
__global__ void rounding_modes(const float* x, float* out) {
    int t = threadIdx.x;
    float a = x[t];
    float results[] = {sqrtf(fabsf(a)),   1 / a,     __fadd_ru(a, 1e-3f),   __fmul_rz(a, a),
                       __fdiv_rd(7, a),   roundf(a), __saturatef(a / 50),   (float)__float2int_rd(a)};
    for (int k = 0; k < 8; k++) out[k * 32 + t] = results[k];
}

// <<<3, 64>>>(real(3, 100) * 5, unset(3, 100), 100)
// gives close(y, np.exp(x) / np.exp(x).sum(1, keepdims=True))
// within 1e-6
__global__ void softmax_rows(const float* x, float* y, int n) {
    __shared__ float part[64];
    int t = threadIdx.x;
    auto combined = [&](float value, auto combine) {
        __syncthreads();
        part[t] = value;
        for (int s = 32; s > 0; s /= 2) {
            __syncthreads();
            if (t < s) part[t] = combine(part[t], part[t + s]);
        }
        __syncthreads();
        return part[0];
    };
    x += blockIdx.x * n, y += blockIdx.x * n;
    float most = -INFINITY, sum = 0;
    for (int i = t; i < n; i += 64) most = fmaxf(most, x[i]);
    most = combined(most, [](float a, float b) { return fmaxf(a, b); });
    for (int i = t; i < n; i += 64) sum += y[i] = expf(x[i] - most);
    sum = combined(sum, [](float a, float b) { return a + b; });
    for (int i = t; i < n; i += 64) y[i] /= sum;
}

// <<<2, 32>>>(np.arange(64) - 40, unset(64))
// gives printed == "block 1: -005 -2.50 ffffffffb q text 100%\n"
__global__ void printing(const int* x, int* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    assert(x[i] < 100);
    if (i == 35)
        printf("block %u: %04d %.2f %llx %c %s 100%%\n", blockIdx.x, x[i], x[i] / 2.0f,
               x[i] & 0xfffffffffLL, 'q', "text");
    y[i] = x[i];
}
