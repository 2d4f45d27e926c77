title: Histogram of bytes
files: [histogram.cu]
kernel: histogram
args:
  - {name: bytes, type: unsigned char, shape: [n], data: {kind: integers, low: 0, high: 255}}
  - {name: counts, type: unsigned int, shape: [256], role: output, data: constant}
  - {name: n, type: unsigned int}
defines: {BLOCK_SIZE: 128}
launch:
  block: BLOCK_SIZE
  grid: min(ceil(n / 1024), 8)
reference: ../../reference/histogram.cu
solution: ../../submissions/histogram/private-counts/histogram.cu
examples: ../../submissions/histogram
groups:
  - {name: Any length, points: 45, shapes: [aligned, ragged, edge, random], credit: all}
  - name: Lopsided data
    points: 25
    credit: all
    shapes: [{n: [33, 5000]}]
    data: {bytes: {kind: integers, low: 0, high: 2}}
    also:
      # More for each block than 16 bits can count.
      - {shapes: [{n: 8 * 2 ** 16 + 77}], data: {bytes: {kind: constant, value: 255}}}
  - name: Private counts
    points: 30
    shapes: [{n: 40000}]
    require:
      - that: global_atomics + global_stores <= 256 * blocks
        message: >-
          the kernel updated global memory {global_atomics + global_stores} times, but its {blocks} blocks need only
          256 updates each
        hint: Let each block count in shared memory first, and add its totals to `counts` at the end.
