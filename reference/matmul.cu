// C (M x N) = A (M x K) B (K x N), row-major. Any launch shape covers all of C.

// A sum of doubles that carries its own rounding error along (Knuth's two-sum).
struct CompensatedSum {
    double sum = 0.0, error = 0.0;

    __device__ void add_product(double a, double b) {
        double product = __dmul_rn(a, b);
        double next = sum + product;
        double taken = next - sum;
        error += (sum - (next - taken)) + (product - taken) + fma(a, b, -product);
        sum = next;
    }
    __device__ double value() const { return sum + error; }
};

// The product of two floats is exact as a double.
struct DoubleSum {
    double sum = 0.0;

    __device__ void add_product(double a, double b) { sum += a * b; }
    __device__ double value() const { return sum; }
};

template <typename Sum, typename T>
__device__ void multiply(const T* A, const T* B, T* C, int M, int N, int K) {
    for (size_t row = blockIdx.y * blockDim.y + threadIdx.y; row < M; row += gridDim.y * blockDim.y) {
        for (size_t col = blockIdx.x * blockDim.x + threadIdx.x; col < N; col += gridDim.x * blockDim.x) {
            Sum total;
            for (size_t k = 0; k < K; ++k) total.add_product(A[row * K + k], B[k * N + col]);
            C[row * N + col] = static_cast<T>(total.value());
        }
    }
}

__global__ void matmul(const float* A, const float* B, float* C, int M, int N, int K) {
    multiply<DoubleSum>(A, B, C, M, N, K);
}

__global__ void matmul_double(const double* A, const double* B, double* C, int M, int N, int K) {
    multiply<CompensatedSum>(A, B, C, M, N, K);
}
