time: 0.375 # 0.263 ms of copies, and 1026 global and 1025 shared accesses
