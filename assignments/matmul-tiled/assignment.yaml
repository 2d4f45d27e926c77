title: Tiled matrix multiplication
files: [matrixmul.cu, matrixmul_kernel.cu]
included: [matrixmul_kernel.cu]
link: [matrixmul_gold.cpp]
defines: {BLOCK_SIZE: 16}
tile: BLOCK_SIZE
where: [rows * cols < 64000]
args:
  - name: M
    type: Matrix
    fields:
      - {name: width, type: unsigned int, value: inner}
      - {name: height, type: unsigned int, value: rows}
      - {name: pitch, type: unsigned int, value: inner}
      - {name: elements, type: float, shape: [rows, inner]}
  - name: N
    type: Matrix
    fields:
      - {name: width, type: unsigned int, value: cols}
      - {name: height, type: unsigned int, value: inner}
      - {name: pitch, type: unsigned int, value: cols}
      - {name: elements, type: float, shape: [inner, cols]}
  - name: P
    type: Matrix
    fields:
      - {name: width, type: unsigned int, value: cols}
      - {name: height, type: unsigned int, value: rows}
      - {name: pitch, type: unsigned int, value: cols}
      # The lab's main passes zeros, so a wrapper may copy P in and add to it.
      - {name: elements, type: float, shape: [rows, cols], role: output, data: constant}
reference:
  file: ../../reference/matmul.cu
  kernel: matmul
  args: [M.elements, N.elements, P.elements, rows, cols, inner]
  launch: {block: [16, 16], grid: [ceil(cols / 16), ceil(rows / 16)]}
parts:
  wrapper:
    function: MatrixMulOnDevice
  no-arguments:
    args: []
    where: []
    program: {watch: wrapper, expect: [{text: Test PASSED}]}
  random-to-file:
    args: []
    where: []
    program:
      argv: [out]
      watch: wrapper
      expect: &written [{file: out, numbers: [P.elements], digits: 6, comment: "#"}]
  from-files:
    program:
      argv: [params, M, N]
      inputs: &files {params: [rows, inner, cols], M: [M.elements], N: [N.elements]}
      watch: wrapper
  files-to-file:
    program: {argv: [params, M, N, out], inputs: *files, expect: *written}
solution: ../../submissions/matmul-tiled/tiled
examples: ../../submissions/matmul-tiled
groups:
  - name: Multiples of 16
    points: 40
    part: wrapper
    shapes:
      - {rows: 16, inner: 16, cols: 16}
      - {rows: 64, inner: 64, cols: 64}
      # Far enough apart to need different grids with tiles of 32 too.
      - {rows: 16, inner: 48, cols: 96}
      - {rows: 96, inner: 16, cols: 48}
      - {rows: 48, inner: 96, cols: 16}
    require:
      - &on_device
        that: flops >= rows * inner * cols
        message: the device did {flops} floating-point operations, too few to have made this product
        hint: The kernel must do the arithmetic, not the host.
  - name: Tiling
    points: 10
    part: wrapper
    shapes: [{rows: 176, inner: 176, cols: 176}] # Large enough that padding the matrices adds little.
    require:
      - *on_device
      # Twice what square tiles as wide as the block need, which leaves room for oblong ones. A wrapper that times its
      # kernel may make the product several times.
      - that: >-
          global_loads * max(sqrt(block_threads), 4) <= max(4 * rows * inner * cols, min(4 * rows * inner * cols * launches, 2 * flops))
          and shared_loads >= global_loads
        message: >-
          the kernel made {global_loads} global and {shared_loads} shared loads; with tiles of {BLOCK_SIZE} in shared
          memory, {2 * rows * inner * cols / BLOCK_SIZE} global loads are enough
        hint: Does the inner loop read both M and N from the tiles that the block loaded together?
  - name: Reading files
    points: 10
    part: from-files
    shapes: [{rows: 32, inner: 16, cols: 48}]
    require: [*on_device]
    also:
      - {part: files-to-file, shapes: [{rows: 16, inner: 48, cols: 32}], require: [*on_device]}
  - name: Any shape
    points: 30
    credit: all
    part: wrapper
    shapes:
      - {rows: 1, inner: 1, cols: 1}
      - {rows: 17, inner: 17, cols: 17}
      - {rows: 31, inner: 16, cols: 16}
      - {rows: 16, inner: 31, cols: 16}
      - {rows: 16, inner: 16, cols: 31}
      - {rows: 5, inner: 147, cols: 37}
      - {rows: 251, inner: 3, cols: 253}
      - {rows: 3, inner: 1031, cols: 2}
      - random
    random_cases: 2
    require: [*on_device]
    also:
      - {part: no-arguments}
      - {part: random-to-file}
  - name: Other block sizes
    points: 10
    credit: all
    part: wrapper
    defines: {BLOCK_SIZE: [8, 21]}
    shapes:
      - {rows: BLOCK_SIZE + 1, inner: 2 * BLOCK_SIZE + 1, cols: BLOCK_SIZE - 1}
      - {rows: 37, inner: 29, cols: 53}
    require:
      - *on_device
      - that: block_x == BLOCK_SIZE or block_y == BLOCK_SIZE or block_threads == BLOCK_SIZE ** 2
        message: built with -DBLOCK_SIZE={BLOCK_SIZE}, the code still launched blocks of {block_x} x {block_y}
        hint: Take the tile's and the block's width from BLOCK_SIZE, and define it only inside `#ifndef BLOCK_SIZE`.
questions:
  - name: measurements
    text: Hand in a PDF with your measured speed-ups at size 256, for blocks of 8 and 16.
    points: 0
    document: ["*.pdf"]
sweeps:
  - title: Speed-up at size 256, copies included
    part: wrapper
    x: rows
    values: [64, 128, 256]
    at: {inner: rows, cols: rows}
    series: {BLOCK_SIZE: [8, 16]}
    against: [{label: the CPU, file: baselines/serial.cu}]
    flops: 2 * rows * inner * cols
