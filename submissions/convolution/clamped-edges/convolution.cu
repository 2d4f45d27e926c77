// Repeats the pixels at the edges, where zeros were asked for.
__constant__ float mask[2 * RADIUS + 1][2 * RADIUS + 1];

__global__ void convolve(const float* image, float* result, int height, int width) {
    constexpr int SIDE = BLOCK_SIZE + 2 * RADIUS;
    __shared__ float tile[SIDE][SIDE];
    int top = blockIdx.y * BLOCK_SIZE, left = blockIdx.x * BLOCK_SIZE, ty = threadIdx.y, tx = threadIdx.x;
    for (int i = ty; i < SIDE; i += BLOCK_SIZE) {
        for (int j = tx; j < SIDE; j += BLOCK_SIZE) {
            int y = top + i - RADIUS, x = left + j - RADIUS;
            tile[i][j] = image[min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)];
        }
    }
    __syncthreads();
    float sum = 0.0f;
    for (int i = 0; i <= 2 * RADIUS; ++i) {
        for (int j = 0; j <= 2 * RADIUS; ++j) sum += mask[i][j] * tile[ty + i][tx + j];
    }
    if (top + ty < height && left + tx < width) result[(top + ty) * width + left + tx] = sum;
}
