title: Tiled matrix multiplication with dynamic shared memory
files: [matmul.cu]
submission_folder: HW05
flags: [-Xcompiler, -O3, -Xcompiler, -Wall, -Xptxas, -O3]
function: matmul
args:
  - {name: A, type: float, shape: [n, n], memory: managed}
  - {name: B, type: float, shape: [n, n], memory: managed}
  - {name: C, type: float, shape: [n, n], memory: managed, role: output}
  - {name: n, type: unsigned int}
  - {name: block_dim, type: unsigned int}
params: {block_dim: 32}
tile: block_dim
parts:
  matmul:
    reference:
      file: ../../reference/matmul.cu
      kernel: matmul
      args: [A, B, C, n, n, n]
      launch: {block: [16, 16], grid: [ceil(n / 16), ceil(n / 16)]}
  large:
    args:
      - {name: A, type: float, shape: [n, n], memory: device}
      - {name: B, type: float, shape: [n, n], memory: device}
      # The default tolerance would take a second run of the reference. From n = 2^14 the data is whole numbers, whose
      # sums are exact; below that, summing in floats errs by less than 0.001.
      - {name: C, type: float, shape: [n, n], memory: device, role: output, tolerance: {atol: 0.005}}
      - {name: n, type: unsigned int}
      - {name: block_dim, type: unsigned int}
    reference:
      file: ../../reference/matmul_large.cu
      kernel: matmul_large
      args: [A, B, C, n]
      launch: {block: [16, 16], grid: [ceil(n / 128), ceil(n / 128)]}
  task2:
    files: [task2.cu, matmul.cu]
    args: []
    dims: {n: {}}
    program:
      argv: ["{n}", "{block_dim}"]
      watch: matmul
      expect: [{numbers: ["C[0]", "C[-1]", milliseconds]}]
solution: ../../submissions/matmul-dynamic/tiled
examples: ../../submissions/matmul-dynamic
groups:
  - name: Multiples of block_dim
    points: 25
    part: matmul
    params: {block_dim: [1, 5, 8, 16, 32]}
    shapes: [{n: [block_dim, 3 * block_dim]}]
    require:
      - &on_device
        that: flops >= n ** 3
        message: the device did {flops} floating-point operations, too few to have made this product
        hint: The kernel must do the arithmetic, not the host.
  - name: Any n
    points: 25
    part: matmul
    params: {block_dim: [5, 16, 32]}
    shapes: [{n: [block_dim - 1, block_dim + 1, 2 * block_dim + 3]}]
    require: [*on_device]
    also:
      - {part: matmul, params: {block_dim: 8}, shapes: [{n: 1}], require: [*on_device]}
  - name: Method
    points: 15
    credit: all
    part: matmul
    params: {block_dim: [8, 16]}
    shapes: [{n: 64}]
    require:
      - that: static_shared_bytes == 0
        message: the kernel has {static_shared_bytes} bytes of static shared memory, but its tiles must be dynamic
        hint: Declare one array `extern __shared__`, and give its size in the launch.
      # Twice what the tiles need.
      - that: global_loads * block_dim <= 4 * n ** 3 and shared_loads >= global_loads
        message: >-
          the kernel made {global_loads} global and {shared_loads} shared loads; with tiles of {block_dim} in shared
          memory, {2 * n ** 3 / block_dim} global loads are enough
        hint: Does the inner loop read both A and B from the tiles that the block loaded together?
      - that: launches == 1 and block_threads == block_dim ** 2
        message: >-
          matmul must make one launch, with blocks of {block_dim} x {block_dim}; it made {launches}, with blocks of
          {block_x} x {block_y}
      - that: unfinished_launches == 0
        message: matmul returned without waiting for its kernel
        hint: A launch returns at once. When may the caller read C?
  - name: task2
    points: 10
    part: task2
    params: {block_dim: [8, 16]}
    shapes: [{n: 32}]
    require:
      - that: timed_launches > 0
        message: the launch was not timed with CUDA events
        hint: Record an event before and after matmul, wait for the second, and call cudaEventElapsedTime.
  - name: Large n on the GPU
    points: 10
    gpu_only: true
    part: large
    shapes: [{n: 2 ** 15}]
    require: [*on_device]
    also:
      - {part: large, params: {block_dim: 16}, shapes: [{n: 4099}], require: [*on_device]}
questions:
  - name: plot
    text: Plot the time of task2 for n = 2^5 .. 2^15.
    points: 5
    document: ["*.pdf", "*.png"]
  - name: best_block_dim
    text: Which block_dim is the fastest at the largest n that you timed?
    points: 2
  - name: against_naive
    text: How does your time compare with that of a kernel without tiles, and why?
    points: 4
  - name: against_serial
    text: How does it compare with a serial loop on the CPU, and why?
    points: 4
sweeps:
  - title: Time against n
    part: large
    memory: device
    x: n
    values: [2 ** 5, 2 ** 6, 2 ** 7, 2 ** 8, 2 ** 9, 2 ** 10, 2 ** 11, 2 ** 12]
    slow_values: [2 ** 13, 2 ** 14, 2 ** 15]
    slow_takes: a few minutes
    against:
      - {label: the naive kernel, file: baselines/naive.cu}
      - {label: the serial loop, file: baselines/serial.cu, memory: host, seconds: 5}
    flops: 2 * n ** 3
    seconds: 2
  - title: Block sizes at n = 2048
    part: large
    memory: device
    x: block_dim
    values: [4, 8, 16, 32]
    at: {n: 2048}
    flops: 2 * n ** 3
