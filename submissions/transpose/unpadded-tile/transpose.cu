// A whole column of the tile lies in one bank.
__global__ void transpose(const float* input, float* output, int rows, int cols) {
    __shared__ float tile[TILE][TILE];
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE, x = threadIdx.x;
    for (int y = threadIdx.y; y < TILE; y += BLOCK_ROWS) {
        if (top + y < rows && left + x < cols) tile[y][x] = input[(top + y) * cols + left + x];
    }
    __syncthreads();
    for (int y = threadIdx.y; y < TILE; y += BLOCK_ROWS) {
        if (left + y < cols && top + x < rows) output[(left + y) * rows + top + x] = tile[x][y];
    }
}
