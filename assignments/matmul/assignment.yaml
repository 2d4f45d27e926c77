title: Matrix multiplication
files: [matmul.cu]
kernel: matmul
args:
  - {name: A, type: float, shape: [M, K]}
  - {name: B, type: float, shape: [K, N]}
  - {name: C, type: float, shape: [M, N], role: output}
  - {name: M, type: int}
  - {name: N, type: int}
  - {name: K, type: int}
defines: {BLOCK_SIZE: 16}
launch:
  block: [BLOCK_SIZE, BLOCK_SIZE]
  grid: [ceil(N / BLOCK_SIZE), ceil(M / BLOCK_SIZE)]
reference: ../../reference/matmul.cu
solution: ../../submissions/matmul/tiled/matmul.cu
examples: ../../submissions/matmul
groups:
  - {name: Multiples of 16, points: 60, shapes: aligned}
  - name: Any shape
    points: 30
    credit: all
    # The last two outgrow a fixed buffer or a 16-bit index.
    shapes: [ragged, edge, random, {M: 16, N: 2, K: 4111}, {M: 257, N: 259, K: 2}]
  - {name: Other block sizes, points: 10, shapes: ragged, defines: {BLOCK_SIZE: [8, 32]}, credit: all}
sweeps:
  - title: Time against size
    x: N
    values: [128, 256, 512, 1024]
    at: {M: N, K: N}
    against: [{label: the naive kernel, file: ../../submissions/matmul/naive/matmul.cu}]
    flops: 2 * M * N * K
