#pragma once

// C = A B for n x n row-major matrices, with tiles in dynamic shared memory.
// Blocks are square, and n need not be a multiple of their width.
__global__ void matmul_kernel(const float* A, const float* B, float* C, unsigned int n);

// Launches matmul_kernel once, with blocks of block_dim x block_dim threads, and waits for it.
// A, B and C are in managed or device memory, so it must not read or write them on the host.
__host__ void matmul(const float* A, const float* B, float* C, unsigned int n, unsigned int block_dim);
