// Right, but each thread loads all its pixels from global memory.
__constant__ float mask[2 * RADIUS + 1][2 * RADIUS + 1];

__global__ void convolve(const float* image, float* result, int height, int width) {
    int y = blockIdx.y * BLOCK_SIZE + threadIdx.y, x = blockIdx.x * BLOCK_SIZE + threadIdx.x;
    if (y >= height || x >= width) return;
    float sum = 0.0f;
    for (int i = 0; i <= 2 * RADIUS; ++i) {
        for (int j = 0; j <= 2 * RADIUS; ++j) {
            int row = y + i - RADIUS, col = x + j - RADIUS;
            if (row >= 0 && row < height && col >= 0 && col < width) sum += mask[i][j] * image[row * width + col];
        }
    }
    result[y * width + x] = sum;
}
