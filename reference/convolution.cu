// The mask is not flipped, and pixels outside the image count as zero.
__constant__ float mask[2 * RADIUS + 1][2 * RADIUS + 1];

__global__ void convolve(const float* image, float* result, int height, int width) {
    int y = blockIdx.y * blockDim.y + threadIdx.y, x = blockIdx.x * blockDim.x + threadIdx.x;
    if (y >= height || x >= width) return;
    double sum = 0.0;
    for (int row = max(y - RADIUS, 0); row <= min(y + RADIUS, height - 1); ++row) {
        for (int col = max(x - RADIUS, 0); col <= min(x + RADIUS, width - 1); ++col) {
            sum += double(mask[row - y + RADIUS][col - x + RADIUS]) * image[size_t(row) * width + col];
        }
    }
    result[size_t(y) * width + x] = float(sum);
}
