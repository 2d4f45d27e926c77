// c = A b. A is n x n and row-major, and n is at most 1024. All three are in host memory.
void matvec(const float* A, const float* b, float* c, int n) {
    // Your code goes here: allocate, copy in, launch a kernel of your own, copy back, free.
}
