// C (M x N) = A (M x K) B (K x N). All three are row-major.
// Blocks have BLOCK_SIZE x BLOCK_SIZE threads; x runs over the columns of C and y over its rows.
__global__ void matmul(const float* A, const float* B, float* C, int M, int N, int K) {
    // Your code goes here.
}
