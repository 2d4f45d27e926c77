// counts has 256 elements, and starts as zeros. There are at most 8 blocks of BLOCK_SIZE threads.
__global__ void histogram(const unsigned char* bytes, unsigned int* counts, unsigned int n) {
    // Your code goes here.
}
