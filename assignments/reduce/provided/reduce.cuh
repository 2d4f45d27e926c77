#pragma once

// One pass: each block adds up its share of the n values in g_idata, in dynamic shared memory.
// Both arrays are in device memory.
__global__ void reduce_kernel(const int* g_idata, int* g_odata, unsigned int n);

// The sum of the N values in arr, which is in host memory. It launches reduce_kernel, with blocks of
// threads_per_block threads, until one value is left. The host adds nothing itself.
__host__ int reduce(const int* arr, unsigned int N, unsigned int threads_per_block);
