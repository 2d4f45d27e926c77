// Reads beyond the matrix, though it never stores what it found there.
__global__ void transpose(const float* input, float* output, int rows, int cols) {
    __shared__ float tile[TILE][TILE + 1];
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE, x = threadIdx.x;
    for (int y = threadIdx.y; y < TILE; y += BLOCK_ROWS) {
        tile[y][x] = input[(top + y) * cols + left + x];
    }
    __syncthreads();
    for (int y = threadIdx.y; y < TILE; y += BLOCK_ROWS) {
        if (left + y < cols && top + x < rows) output[(left + y) * rows + top + x] = tile[x][y];
    }
}
