"""Boils a wrong output down to a picture, a few numbers and a diagnosis."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from grader.backends.records import Values
from grader.judge.diagnosis import Failure, Sibling, diagnose
from grader.result.evidence import SLIGHTLY, STATES, Element, Evidence, Picture, Table

PICTURE_CELLS = 72
"""The most cells along each side of a picture."""
TABLE_ELEMENTS, TABLE_SIDE = 72, 36
WORST_ELEMENTS = 6
TELLING_ELEMENTS, TELLING_CASES = 4, 3
"""With fewer of both, a value may fit a pattern by chance."""


def gather(
    name: str,
    expected: Values,
    actual: Values,
    error: Values,
    unwritten: Values,
    inputs: dict[str, Values],
    tile: tuple[int, ...],
    covered: tuple[int, ...] | None,
    siblings: Sequence[Sibling],
    tiles: dict[str, int],
) -> Evidence:
    """`error` is each element's error as a multiple of its tolerance, and `tile` a block's extent along each
    axis. `covered` is the extent that the grid reaches, if known. `siblings` are the other public cases,
    and `tiles` the size that each of their dimensions is cut into."""
    shape = expected.shape
    expected, actual, error, unwritten = np.atleast_1d(expected, actual, error, unwritten)
    tile = tuple(max(side, 1) for side in ((1,) * expected.ndim + tuple(tile))[-expected.ndim :])
    states = _states(error, unwritten)
    wrong = states > 0
    if not wrong.any():
        return Evidence(name, shape)
    failure = Failure(name, expected, actual, error, wrong, unwritten, inputs, tile, covered, siblings, tiles)
    found = Evidence(
        name,
        shape,
        diagnose(failure),
        counts=tuple(int(np.count_nonzero(states == state)) for state in range(len(STATES))),
        picture=_picture(states, tile) if states.size > 1 else None,
    )
    if not _is_tiny(expected):
        return replace(found, worst=_worst(failure))
    return replace(
        found,
        inputs=tuple(_table(key, values) for key, values in inputs.items() if _is_tiny(values)),
        # Only a wrong element gets the digits that tell it from its counterpart.
        expected=_table(name, expected.reshape(shape), against=np.where(wrong, actual, expected)),
        actual=_table(name, actual.reshape(shape), states, against=np.where(wrong, expected, actual)),
    )


def corroborated(smallest: Evidence, witnesses: Sequence[tuple[str, Evidence]]) -> Evidence:
    """Takes the diagnosis from other failing cases, given with their labels, and only if they agree."""
    if not witnesses:
        return (
            smallest if math.prod(smallest.shape) >= TELLING_ELEMENTS else replace(smallest, diagnosis=None)
        )
    label, first = witnesses[0]
    telling = len(witnesses) >= TELLING_CASES or math.prod(first.shape) >= TELLING_ELEMENTS
    patterns = {other.diagnosis and other.diagnosis.pattern for _, other in witnesses}
    found = first.diagnosis if telling and len(patterns) == 1 else None
    if found and found.pattern in ("grid", "short-sum", "precision"):  # These quote the case's own numbers.
        found = replace(found, text=f"{found.text.removesuffix('.')} (at {label}).")
    adds_a_picture = first.picture and first.shape != smallest.shape
    overview = replace(first, diagnosis=None, case=label) if adds_a_picture else None
    return replace(smallest, diagnosis=found, overview=overview)


def _states(error: Values, unwritten: Values) -> Values:
    """Indices into STATES. The comparisons are negated so that NaN is wrong."""
    states: Values = (~(error <= 1)).astype(np.uint8)
    states += ~(error <= SLIGHTLY)
    states[unwritten] = 3
    return states


def _characters(states: Values) -> tuple[str, ...]:
    return tuple("".join(STATES[state] for state in row) for row in states.tolist())


def _picture(states: Values, tile: tuple[int, ...]) -> Picture:
    if states.ndim == 1:
        return _vector_picture(states, tile[0])
    most_wrong = np.count_nonzero(states, axis=(-2, -1)).argmax()
    plane = tuple(int(index) for index in np.unravel_index(most_wrong, states.shape[:-2]))
    return _plane_picture(states[plane], (tile[-2], tile[-1]), plane)


def _vector_picture(states: Values, tile: int) -> Picture:
    """Each row holds whole blocks."""
    width = min(tile * max(1, 64 // tile), states.size)
    missing = -states.size % width
    whole = _plane_picture(np.pad(states, (0, missing)).reshape(-1, width), (1, tile), ())
    rows = list(whole.rows)
    if missing and (whole.extent[0] - 1) % whole.cell[0] == 0:  # The short row has its cells to itself.
        rows[-1] = rows[-1][: math.ceil((width - missing) / whole.cell[1])]
    return Picture(tuple(rows), whole.extent, whole.cell, whole.block)


def _plane_picture(states: Values, block: tuple[int, int], plane: tuple[int, ...]) -> Picture:
    height, width = states.shape
    cell = (_cell_side(height, block[0]), _cell_side(width, block[1]))
    for axis in (1, 0):
        states = np.maximum.reduceat(states, np.arange(0, states.shape[axis], cell[axis]), axis)
    return Picture(_characters(states), (height, width), cell, block, plane)


def _cell_side(extent: int, block: int) -> int:
    """A divisor or a multiple of the block, so that no cell lies across a boundary between blocks."""
    least = math.ceil(extent / PICTURE_CELLS)
    return next((side for side in range(least, block) if block % side == 0), math.ceil(least / block) * block)


def _is_tiny(values: Values) -> bool:
    return 0 < values.size <= TABLE_ELEMENTS and max(_as_rows(values).shape) <= TABLE_SIDE


def _as_rows(values: Values) -> Values:
    return values.reshape(-1, values.shape[-1] if values.ndim else 1)


def _table(name: str, values: Values, states: Values | None = None, against: Values | None = None) -> Table:
    rows = _as_rows(values)
    others = rows if against is None else against.reshape(rows.shape)
    marks = () if states is None else _characters(states.reshape(rows.shape))
    text = [[_number(*pair) for pair in zip(*pairs, strict=True)] for pairs in zip(rows, others, strict=True)]
    if states is not None:
        for row, column in np.argwhere(states.reshape(rows.shape) == 3):
            text[row][column] = "unset"
    return Table(name, values.shape, tuple(map(tuple, text)), marks)


def _number(value: np.generic, other: np.generic) -> str:
    """Four digits, or as many as it takes to tell the two apart."""
    if value.dtype.kind != "f":
        return str(int(value))
    ours, theirs = float(value), float(other)
    digits = next((count for count in range(4, 18) if f"{ours:.{count}g}" != f"{theirs:.{count}g}"), 4)
    return f"{ours:.{digits}g}".replace("nan", "NaN")


def _worst(failure: Failure) -> tuple[Element, ...]:
    places = np.flatnonzero(failure.wrong)
    errors = failure.error.ravel()[places].astype(np.float64)
    errors[np.isnan(errors)] = np.inf
    count = min(WORST_ELEMENTS, places.size)
    threshold = np.partition(errors, -count)[-count]
    # Among equal errors, such as NaNs, the first elements say most.
    chosen = np.concatenate([np.flatnonzero(errors > threshold), np.flatnonzero(errors == threshold)[:count]])
    chosen = chosen[np.argsort(-errors[chosen], kind="stable")][:count]
    return tuple(_element(failure, int(places[at]), float(errors[at])) for at in chosen)


def _element(failure: Failure, place: int, error: float) -> Element:
    expected, actual = failure.expected.flat[place], failure.actual.flat[place]
    return Element(
        tuple(int(index) for index in np.unravel_index(place, failure.expected.shape)),
        _number(expected, actual),
        "unset" if failure.unwritten.flat[place] else _number(actual, expected),
        error if math.isfinite(error) else None,
    )
