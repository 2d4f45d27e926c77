// Any launch shape covers the whole matrix.
__global__ void transpose(const float* input, float* output, int rows, int cols) {
    for (size_t row = blockIdx.y * blockDim.y + threadIdx.y; row < rows; row += gridDim.y * blockDim.y) {
        for (size_t col = blockIdx.x * blockDim.x + threadIdx.x; col < cols; col += gridDim.x * blockDim.x) {
            output[col * rows + row] = input[row * cols + col];
        }
    }
}
