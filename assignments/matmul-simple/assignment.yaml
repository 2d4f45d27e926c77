title: Matrix multiplication in one block
files: [matrixmul.cu, matrixmul_kernel.cu]
included: [matrixmul_kernel.cu]
link: [matrixmul_gold.cpp]
function: MatrixMulOnDevice
params: {MATRIX_SIZE: 16}
args:
  - name: M
    type: Matrix
    fields:
      - &width {name: width, type: unsigned int, value: MATRIX_SIZE}
      - &height {name: height, type: unsigned int, value: MATRIX_SIZE}
      - &pitch {name: pitch, type: unsigned int, value: MATRIX_SIZE}
      - &input {name: elements, type: float, shape: [MATRIX_SIZE, MATRIX_SIZE]}
  - {name: N, type: Matrix, fields: [*width, *height, *pitch, *input]}
  - name: P
    type: Matrix
    fields:
      - *width
      - *height
      - *pitch
      # The lab's main passes zeros, so a wrapper may copy P in and add to it.
      - {name: elements, type: float, shape: [MATRIX_SIZE, MATRIX_SIZE], role: output, data: constant}
reference:
  file: ../../reference/matmul.cu
  kernel: matmul
  args: [M.elements, N.elements, P.elements, MATRIX_SIZE, MATRIX_SIZE, MATRIX_SIZE]
  launch: {block: [16, 16], grid: 1}
solution: ../../submissions/matmul-simple/plain
examples: ../../submissions/matmul-simple
groups:
  - name: Values
    points: 80
    require:
      - &on_device
        that: flops >= MATRIX_SIZE ** 3
        message: the device did {flops} floating-point operations, too few to have made this product
        hint: The kernel must do the arithmetic, not the host.
      - that: blocks <= launches
        message: the kernel was launched with {blocks / launches} blocks, not one
        hint: A block of MATRIX_SIZE x MATRIX_SIZE threads covers all of P.
    also:
      - {data: {M.elements: normal, N.elements: normal}, require: [*on_device]}
      - {data: {M.elements: {kind: uniform, low: 0, high: 3}}, require: [*on_device]}
      - {data: {N.elements: ramp}, require: [*on_device]}
questions:
  - name: loads
    text: How many times does your kernel load each element of the input matrices from global memory?
    points: 10
    working:
      loads_of_an_element: max(loads_per_element(M), loads_per_element(N))
    answer: loads_of_an_element
  - name: ratio
    text: What is the ratio of one thread's global memory accesses to its floating-point operations?
    points: 10
    working:
      thread_loads: global_loads_per_thread
      thread_stores: global_stores_per_thread
      thread_operations: flops_per_thread
    answer: [thread_loads / thread_operations, (thread_loads + thread_stores) / thread_operations]
