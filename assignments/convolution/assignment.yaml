title: Convolution with a halo
files: [convolution.cu]
kernel: convolve
args:
  - {name: image, type: float, shape: [height, width]}
  - {name: result, type: float, shape: [height, width], role: output, terms: (2 * RADIUS + 1) ** 2}
  - {name: height, type: int}
  - {name: width, type: int}
  - {name: mask, type: float, shape: [2 * RADIUS + 1, 2 * RADIUS + 1], memory: constant}
defines: {BLOCK_SIZE: 16, RADIUS: 2}
launch:
  block: [BLOCK_SIZE, BLOCK_SIZE]
  grid: [ceil(width / BLOCK_SIZE), ceil(height / BLOCK_SIZE)]
reference: ../../reference/convolution.cu
solution: ../../submissions/convolution/halo-tile/convolution.cu
examples: ../../submissions/convolution
groups:
  - {name: Multiples of 16, points: 30, shapes: aligned}
  - {name: Any shape, points: 30, shapes: [ragged, edge, random], credit: all}
  - name: Other radii
    points: 15
    credit: all
    defines: {RADIUS: [1, 9]}
    shapes: [{height: 3, width: 5}, {height: 37, width: 49}]
  - name: Tile and halo in shared memory
    points: 25
    shapes: [{height: 64, width: 96}]
    require:
      - that: loads(image) <= blocks * (BLOCK_SIZE + 2 * RADIUS) ** 2
        message: >-
          the kernel loaded {loads(image)} pixels from global memory, but the tiles and halos of its {blocks} blocks
          hold only {blocks * (BLOCK_SIZE + 2 * RADIUS) ** 2}
        hint: Which pixels does a block need? Let its threads copy each of them into shared memory once.
