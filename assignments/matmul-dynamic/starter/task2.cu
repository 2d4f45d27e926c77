#include <stdio.h>
#include <stdlib.h>

#include "matmul.cuh"

int main(int argc, char** argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: task2 n block_dim\n");
        return 2;
    }
    unsigned int n = atoi(argv[1]), block_dim = atoi(argv[2]);
    // Your code goes here: fill A and B in managed memory, time matmul with CUDA events,
    // and print the first element of C, its last, and the milliseconds.
}
