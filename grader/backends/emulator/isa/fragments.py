"""Which lane holds which element of a matrix, as on GPUs of compute capability 8 and 9."""

import re

from msgspec import Struct

from grader.backends.emulator.isa.forms import BITS, Operation
from grader.backends.emulator.native import LANES

Cell = tuple[int, int]


class Fragment(Struct, frozen=True):
    """Elements fill a lane's registers in order, from the low bits up."""

    type: str
    rows: int
    columns: int
    cells: tuple[tuple[Cell, ...], ...]
    """The row and column of each element of each lane."""
    row_major: bool = True

    @property
    def element_bits(self) -> int:
        return BITS[self.type]

    @property
    def register_bits(self) -> int:
        return max(self.element_bits, 32)

    @property
    def registers(self) -> int:
        return len(self.cells[0]) * self.element_bits // self.register_bits

    @property
    def default_stride(self) -> int:
        return self.columns if self.row_major else self.rows


def dimensions(op: Operation) -> tuple[int, int, int]:
    m, n, k = next(
        found for flag in op.flags if (found := re.fullmatch(r"m(\d+)n(\d+)k(\d+)", flag))
    ).groups()
    return int(m), int(n), int(k)


def layout(op: Operation, matrix: str, type_name: str) -> Fragment:
    """A matrix is cut into tiles of 8 lines. Four lanes share a line, each with a run of elements."""
    m, n, k = dimensions(op)
    run = max(32 // BITS[type_name], 1) if matrix in "ab" else 2
    rows, columns = {"a": (m, k), "b": (k, n)}.get(matrix, (m, n))
    lines_are_columns = matrix == "b" or (matrix != "a" and (m, n) == (8, 32))
    lines, length = (columns, rows) if lines_are_columns else (rows, columns)
    tiles = [(line, start) for start in range(0, length, 4 * run) for line in range(0, lines, 8)]
    if matrix == "b" and lines == 16:
        tiles.sort()
    elif lines == 32:
        tiles.sort(key=lambda tile: tile[0] // 16)
    if op.opcode == "wmma" and type_name == "f16" and matrix in "ab":
        tiles *= 8 // len(tiles)  # Always eight registers, with repeats.
    step = -1 if lines_are_columns else 1

    def cells(lane: int) -> tuple[Cell, ...]:
        places = [(line + lane // 4, start + lane % 4 * run + i) for line, start in tiles for i in range(run)]
        return tuple(place[::step] for place in places)  # type: ignore[misc]

    return Fragment(type_name, rows, columns, tuple(map(cells, range(LANES))), "col" not in op)
