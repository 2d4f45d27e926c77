// input is rows x cols, and output is cols x rows.
// A block has TILE x BLOCK_ROWS threads, and moves one TILE x TILE tile of input.
__global__ void transpose(const float* input, float* output, int rows, int cols) {
    // Your code goes here.
}
