// Right, but the stores of a warp lie a whole row apart.
__global__ void transpose(const float* input, float* output, int rows, int cols) {
    int col = blockIdx.x * TILE + threadIdx.x;
    for (int y = threadIdx.y; y < TILE; y += BLOCK_ROWS) {
        int row = blockIdx.y * TILE + y;
        if (row < rows && col < cols) output[col * rows + row] = input[row * cols + col];
    }
}
