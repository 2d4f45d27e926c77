#include "matmul.cuh"

__global__ void matmul_kernel(const float* A, const float* B, float* C, unsigned int n) {
    // Your code goes here.
}

__host__ void matmul(const float* A, const float* B, float* C, unsigned int n, unsigned int block_dim) {
    // Your code goes here.
}
