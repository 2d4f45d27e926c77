__constant__ float mask[2 * RADIUS + 1][2 * RADIUS + 1];  // The grader fills it.

// Blocks have BLOCK_SIZE x BLOCK_SIZE threads; x runs over the image's columns and y over its rows.
__global__ void convolve(const float* image, float* result, int height, int width) {
    // Your code goes here.
}
