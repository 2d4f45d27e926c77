"""The routines that compiled kernels run on: scheduling, calls, barriers and memory accesses."""
