title: Scaling
files: [scale.cu]
kernel: scale
args:
  - {name: x, type: float, shape: [n]}
  - {name: y, type: float, shape: [n], role: output, compare: "close.py:close"}
  - {name: n, type: int}
launch: {block: 64, grid: ceil(n / 64)}
dims: {n: {max: 63}}
reference: reference.cu
solution: solution
groups:
  - {name: Whole blocks, points: 40, shapes: [{n: 64}]}
  - {name: Any size, points: 20, shapes: [{n: [1, 65]}]}
  - {name: Unseen, points: 20, shapes: random, random_cases: 2, hidden: true}
questions:
  - {name: loads, text: How many loads for each element?, points: 10, answer: global_loads / n, at: {n: 64}}
  - {name: essay, text: Why is the guard needed?, points: 10}
