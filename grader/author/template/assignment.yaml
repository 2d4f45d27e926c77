title: Scaled vector addition
files: [saxpy.cu] # What students hand in.
kernel: saxpy

# The kernel's parameters, in order. A name in a `shape` is a dimension, which the cases vary.
args:
  - {name: a, type: float, value: 1.7}
  - {name: x, type: float, shape: [n]}
  - {name: y, type: float, shape: [n], role: inout} # `output` would start it as garbage.
  - {name: n, type: int}
defines: {BLOCK_SIZE: 128}
launch:
  block: BLOCK_SIZE
  grid: ceil(n / BLOCK_SIZE)

# Students get none of these three.
reference: reference.cu # Makes the expected outputs.
solution: solution # Must get full marks.
examples: examples # Each must get the verdict in its expected.yaml.

# The rubric. Add `hidden: true` to keep a group's cases from students.
groups:
  - {name: Whole blocks, points: 60, shapes: aligned}
  - {name: Any n, points: 40, shapes: [ragged, edge, random], credit: all}
