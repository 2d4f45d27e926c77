void matmul(const float* A, const float* B, float* C, unsigned int n, unsigned int) {
    for (size_t row = 0; row < n; ++row) {
        for (size_t col = 0; col < n; ++col) {
            float sum = 0.0f;
            for (size_t k = 0; k < n; ++k) sum += A[row * n + k] * B[k * n + col];
            C[row * n + col] = sum;
        }
    }
}
