"""What a wrong output looked like, small enough to keep in the result."""

from typing import Literal

from msgspec import Struct

RIGHT, SLIGHTLY_OFF, WRONG, UNWRITTEN = STATES = ".~x?"
"""The states of an element, as the characters of a picture."""
SLIGHTLY = 100
"""An element is slightly off up to this many times its tolerance."""

Pattern = Literal[
    "grid", "one-block", "transposed", "short-sum", "precision", "square", "partial-tile", "zeros"
]


class Diagnosis(Struct, frozen=True):
    pattern: Pattern
    text: str
    hint: str


class Picture(Struct, frozen=True):
    """A plane of the output. A vector is wrapped into rows, and its last row may be short."""

    rows: tuple[str, ...]
    """One character for each cell: the state of its worst element."""
    extent: tuple[int, int]
    """Rows and columns of elements."""
    cell: tuple[int, int]
    """Elements in a cell, down and across."""
    block: tuple[int, int]
    """Elements in a block, down and across."""
    plane: tuple[int, ...] = ()
    """The leading indices, when the output has more than two axes."""


class Table(Struct, frozen=True):
    """A whole small array. Numbers are text, since JSON has no NaN and rounds large integers."""

    name: str
    shape: tuple[int, ...]
    rows: tuple[tuple[str, ...], ...]
    states: tuple[str, ...] = ()


class Element(Struct, frozen=True):
    index: tuple[int, ...]
    expected: str
    actual: str
    error: float | None
    """As a multiple of the tolerance. None when it is not finite."""


class Evidence(Struct, frozen=True):
    array: str
    shape: tuple[int, ...]
    diagnosis: Diagnosis | None = None
    counts: tuple[int, ...] = ()
    """How many elements are in each of `STATES`."""
    picture: Picture | None = None
    inputs: tuple[Table, ...] = ()
    expected: Table | None = None
    actual: Table | None = None
    worst: tuple[Element, ...] = ()
    overview: "Evidence | None" = None
    """A failing case of several blocks, since the smallest one shows no pattern."""
    case: str = ""
    """An overview's label."""
