pointers: |
  The vectors hold pointers to host memory. d_A, d_B and d_C point to device memory, so the host only passes them
  to cudaMemcpy and the kernel. Following one on the host would crash the program.
