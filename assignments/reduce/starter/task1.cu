#include <stdio.h>
#include <stdlib.h>

#include "reduce.cuh"

int main(int argc, char** argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: task1 N threads_per_block\n");
        return 2;
    }
    unsigned int N = atoi(argv[1]), threads_per_block = atoi(argv[2]);
    // Your code goes here: fill an array, time reduce on it, and print the sum and the milliseconds.
}
