title: Parallel reduction
submission_folder: HW05
flags: [-Xcompiler, -O3, -Xcompiler, -Wall, -Xptxas, -O3]
params: {threads_per_block: 1024}
tile: threads_per_block
parts:
  reduce:
    files: [reduce.cu]
    function: reduce
    args:
      # As large as cannot overflow, so that a sum kept in a float comes out wrong.
      - {name: arr, type: int, shape: [N], data: {low: -(2 ** 29 // N), high: 2 ** 30 // N}}
      - {name: N, type: unsigned int}
      - {name: threads_per_block, type: unsigned int}
      - {name: sum, type: int, role: result}
    reference:
      file: ../../reference/reduce.cu
      kernel: sum_all
      args: [arr, sum, N]
      launch: {block: 256, grid: "min(ceil(N / 256), 4096)"}
  task1:
    files: [task1.cu, reduce.cu]
    dims: {N: {}}
    program:
      argv: ["{N}", "{threads_per_block}"]
      watch: reduce
      expect: [{numbers: [sum, milliseconds]}]
solution: ../../submissions/reduce/sequential
examples: ../../submissions/reduce
groups:
  - name: N a multiple of the block
    points: 25
    part: reduce
    params: {threads_per_block: [2, 32, 1024]}
    shapes: [{N: [threads_per_block, 4 * threads_per_block, 35 * threads_per_block]}]
    require:
      - &on_device
        that: 2 * global_loads >= N
        message: kernels made {global_loads} loads, too few to have summed {N} values
        hint: The device must do the summing, not the host.
    also:
      - {part: reduce, params: {threads_per_block: 32}, shapes: [{N: 5120}], require: [*on_device]}
  - name: Any N
    points: 25
    part: reduce
    params: {threads_per_block: [4, 128, 1024]}
    shapes: [{N: [threads_per_block - 1, threads_per_block + 1, 18 * threads_per_block - 1]}]
    require: [*on_device]
    also:
      - {part: reduce, params: {threads_per_block: 32}, shapes: [{N: 4099}], require: [*on_device]}
  - {name: N = 1, points: 5, part: reduce, params: {threads_per_block: [2, 1024]}, shapes: [{N: 1}]}
  - name: Blocks that are not powers of two
    points: 10
    part: reduce
    params: {threads_per_block: [3, 7, 96, 100, 1023]}
    shapes: [{N: 5 * threads_per_block + 2}]
    require: [*on_device]
  - name: Method
    points: 15
    credit: all
    part: reduce
    params: {threads_per_block: 256}
    shapes: [{N: 2048}]
    require:
      - that: static_shared_bytes == 0 and shared_loads > 0
        message: >-
          the kernel must sum in dynamic shared memory only; it has {static_shared_bytes} bytes of static shared memory,
          and made {shared_loads} shared loads
        hint: Declare the array `extern __shared__`, and give its size in the launch.
      - that: bank_conflicts == 0
        message: the kernel has {bank_conflicts} bank conflicts in shared memory
        hint: With sequential addressing, neighbouring threads use neighbouring elements.
      # One warp in each step and at the array's end, with a factor of two for a second condition.
      - that: divergent_branches <= 2 * (blocks + launches) * (log2(threads_per_block) + 2)
        message: warps diverged {divergent_branches} times in {blocks} blocks, more than once in each step
        hint: Which threads work in a step? Are they next to each other?
      - that: shared_loads_per_thread <= 3 * log2(threads_per_block) + 4 and shared_atomics + global_atomics <= warps
        message: >-
          the sum is not made as a tree: one thread made {shared_loads_per_thread} shared loads, and there were
          {shared_atomics + global_atomics} atomic operations
        hint: Each step should halve the number of values that are left.
    also:
      # Up to three passes, whether a thread loads one element or two. Any one of the alternatives shows that the device
      # finished the sum: in one block, by atomics, in all three passes, or with only one value copied back.
      - part: reduce
        params: {threads_per_block: 32}
        shapes: [{N: [31, 65, 100, 5000]}]
        require:
          - that: >-
              global_loads >= N and (last_launch_blocks == 1 or global_atomics > 0
              or launches >= ceil(log2(N) / log2(threads_per_block)) or bytes_to_host == 4)
            message: >-
              the host did some of the summing: kernels made {global_loads} loads for {N} values, and the last of
              {launches} launches had {last_launch_blocks} blocks
            hint: Launch the kernel again on the blocks' sums, until one value is left.
  - name: task1
    points: 10
    part: task1
    params: {threads_per_block: [32, 256]}
    shapes: [{N: 1024}]
  - name: Large N on the GPU
    points: 5
    credit: all
    gpu_only: true
    part: reduce
    shapes: [{N: 2 ** 30}]
    require: [*on_device]
    also:
      - {part: reduce, params: {threads_per_block: 128}, shapes: [{N: 2 ** 24 + 43}]}
questions:
  - name: plot
    text: Plot the time of task1 for N = 2^10 .. 2^30, with 1024 threads per block and with one other number.
    points: 5
    document: ["*.pdf", "*.png"]
sweeps:
  - title: Time against N, copies included
    part: reduce
    x: N
    values: [2 ** 10, 2 ** 11, 2 ** 12, 2 ** 13, 2 ** 14, 2 ** 15, 2 ** 16, 2 ** 17,
             2 ** 18, 2 ** 19, 2 ** 20, 2 ** 21, 2 ** 22, 2 ** 23, 2 ** 24]
    slow_values: [2 ** 25, 2 ** 26, 2 ** 27, 2 ** 28, 2 ** 29, 2 ** 30]
    slow_takes: a few minutes
    series: {threads_per_block: [256, 1024]}
    bytes: 4 * N
