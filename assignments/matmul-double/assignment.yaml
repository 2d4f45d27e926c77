title: Double-precision matrix multiplication, three ways
flags: [-O2]
args:
  - {name: A, type: double, shape: [n, n]}
  - {name: B, type: double, shape: [n, n]}
  - {name: C, type: double, shape: [n, n], role: output}
tile: 16
seconds: 5 + n * n / 50000 # Time for iostream to read and print every number.
reference:
  file: ../../reference/matmul.cu
  kernel: matmul_double
  args: [A, B, C, n, n, n]
  launch: {block: [16, 16], grid: [ceil(n / 16), ceil(n / 16)]}
parts:
  host:
    files: [host.cpp]
    program: &filter {argv: ["{n}"], stdin: [A, B], expect: [{numbers: [C]}]}
    seconds: 5 + n ** 3 / 2e7
  device:
    files: [device.cu]
    program: *filter
  hybrid:
    files: [hybrid.cu]
    program:
      argv: ["{n}", data-file, result-file]
      stdin: [A, B]
      expect:
        - {numbers: [C]}
        - {file: data-file, numbers: [A, B]}
        - {file: result-file, numbers: [C]}
solution: ../../submissions/matmul-double/plain
examples: ../../submissions/matmul-double
groups:
  - {name: host.cpp, points: 25, part: host, shapes: &sizes [{n: [1, 3, 32, 47, 70]}]}
  - name: device.cu
    points: 25
    part: device
    shapes: *sizes
    require:
      - &on_device
        that: double_flops >= n ** 3
        message: the device did {double_flops} double-precision operations, too few to have made this product
        hint: A kernel must do the arithmetic, and do it in double.
  - {name: hybrid.cu, points: 25, part: hybrid, shapes: *sizes, require: [*on_device]}
  - name: n = 4096 on the GPU
    points: 15
    gpu_only: true
    part: device
    shapes: &full [{n: 4096}]
    require: [*on_device]
    also: [{part: hybrid, shapes: *full, require: [*on_device]}]
  - name: host.cpp at n = 4096
    points: 0
    gpu_only: true # For its expected values.
    opt_in: It takes from one to twenty minutes, depending on the order of the loops.
    part: host
    shapes: *full
questions:
  - name: pointers
    text: >-
      How do your three programs use pointers? Say which point to host memory and which to device memory, and what
      would happen if host code followed one of the second kind.
    points: 10
