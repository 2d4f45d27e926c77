#include "factor.h"
__global__ void scale(const float* x, float* y, int n) {
    int i = blockIdx.x * 64 + threadIdx.x;
    if (i < n) y[i] = FACTOR * x[i];
}
