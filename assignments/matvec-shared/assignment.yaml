title: Matrix-vector product with shared memory
files: [matvec.cu]
function: matvec
args:
  - {name: A, type: float, shape: [n, n]}
  - {name: b, type: float, shape: [n]}
  - {name: c, type: float, shape: [n], role: output}
  - {name: n, type: int}
dims: {n: {max: 1024}}
reference:
  file: ../../reference/matmul.cu
  kernel: matmul
  args: [A, b, c, n, 1, n]
  launch: {block: [1, 128], grid: [1, ceil(n / 128)]}
solution: ../../submissions/matvec-shared/one-block
examples: ../../submissions/matvec-shared
groups:
  - name: Values at 1024
    points: 40
    shapes: [{n: 1024}]
    require:
      - &on_device
        that: flops >= n * n
        message: the device did {flops} floating-point operations, too few to have made this product
        hint: The kernel must do the arithmetic, not the host.
  - name: Other sizes
    points: 15
    shapes: [{n: [1, 31, 256, 257, 601]}]
    require: [*on_device]
  - name: 1024 threads
    points: 10
    shapes: [{n: 1024}]
    require:
      - that: threads == 1024
        message: the code launched {threads} threads in all, not 1024
        hint: Blocks times threads per block must come to 1024. Any grid will do.
  - name: b in shared memory
    points: 20
    shapes: [{n: 1024}]
    require:
      # nvcc may forward a shared store to its load, so stores count too.
      - that: loads_per_element_per_block(b) <= 1 and shared_loads + shared_stores >= n and constant_loads < n
        message: >-
          b is not read from shared memory: a block loaded one of its elements from global memory
          {loads_per_element_per_block(b)} times, and the kernel made {shared_loads} shared loads
        hint: Let the threads of a block copy b into shared memory together, and use only that copy afterwards.
      # b cannot be told apart once the host has packed it into one buffer with A.
      - that: loads(b) > 0 or global_loads < 1.5 * n * n
        message: "b is not read from shared memory: the kernel made {global_loads} global loads, and A has only {n * n} elements"
        hint: Let the threads of a block copy b into shared memory together, and use only that copy afterwards.
questions:
  - name: time
    text: >-
      What is your code's best-case time at n = 1024, in ms, given 16 GB/s over PCIe each way, a 1 GHz clock, 100 cycles
      for a global and 10 for a shared access, and arithmetic hidden behind memory?
    points: 15
    unit: ms
    rtol: 0.015
    at: {n: 1024}
    working:
      # Managed memory crosses the bus without any copy.
      bytes_copied: max(bytes_to_device + bytes_to_host, managed_bytes)
      copy_ms: bytes_copied / 16e9 * 1000
      copy_ms_with_binary_gigabytes: bytes_copied / (16 * 2 ** 30) * 1000
      global_accesses_per_thread: global_loads_per_thread + global_stores_per_thread + global_atomics / threads
      shared_accesses_per_thread: shared_loads_per_thread + shared_stores_per_thread + shared_atomics / threads
      kernel_ms: (100 * global_accesses_per_thread + 10 * shared_accesses_per_thread) / 1e9 * 1000
    answer: [copy_ms + kernel_ms, copy_ms_with_binary_gigabytes + kernel_ms]
