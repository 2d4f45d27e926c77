"""Names the pattern in a wrong output. A wrong guess misleads, so each test asks for more than a likeness."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product

import numpy as np
from msgspec import Struct

from grader.backends.records import Values
from grader.result.evidence import Diagnosis

Sibling = tuple[dict[str, int], bool]
"""Another case's dimensions, and whether its values were right."""

SAMPLED_ELEMENTS, SAMPLED_TERMS = 48, 1 << 22


class Failure(Struct, frozen=True):
    """The arrays have at least one axis, and at least one element is wrong."""

    name: str
    expected: Values
    actual: Values
    error: Values
    wrong: Values
    unwritten: Values
    inputs: dict[str, Values]
    tile: tuple[int, ...]
    covered: tuple[int, ...] | None
    siblings: Sequence[Sibling]


def diagnose(failure: Failure) -> Diagnosis | None:
    """The tests that explain the very values come before those that look at which cases fail."""
    tests = (_grid, _transposed, _short_sum, _precision, _square, _one_block, _partial_tile, _zeros)
    with np.errstate(all="ignore"):
        return next(filter(None, (test(failure) for test in tests)), None)


def _wrong_just_outside(failure: Failure, corner: Sequence[int]) -> bool:
    """Whether the corner is right and the rest wrong, but for elements that are right by chance."""
    inside = failure.wrong[tuple(slice(side) for side in corner)]
    return not inside.any() and np.count_nonzero(failure.wrong) >= 0.8 * (failure.wrong.size - inside.size)


def _by(sides: Sequence[int]) -> str:
    return " x ".join(map(str, sides))


def _listed(names: Sequence[str], last: str) -> str:
    return f" {last} ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _grid(failure: Failure) -> Diagnosis | None:
    covered, shape = failure.covered, failure.wrong.shape
    if covered is None or len(covered) != len(shape) or not _wrong_just_outside(failure, covered):
        return None
    return Diagnosis(
        "grid",
        f"The grid is too small: it covers {_by(covered)} elements, and {failure.name} has {_by(shape)}. "
        "Everything that it covers is right.",
        "How many blocks does each direction need, also when the size is not a multiple of the block?",
    )


def _one_block(failure: Failure) -> Diagnosis | None:
    beyond = any(side >= 2 * tile for side, tile in zip(failure.wrong.shape, failure.tile, strict=True))
    if not beyond or math.prod(failure.tile) == 1 or not _wrong_just_outside(failure, failure.tile):
        return None
    if not np.array_equal(failure.wrong, failure.unwritten):
        return None
    return Diagnosis(
        "one-block",
        f"Only the first block's part of {failure.name} was written, and that part is right.",
        "Which elements do the threads of the second block work on?",
    )


def _transposed(failure: Failure) -> Diagnosis | None:
    expected = failure.expected
    if expected.ndim < 2 or min(expected.shape[-2:]) < 2 or failure.unwritten.any():
        return None
    *batch, rows, columns = expected.shape
    turned = failure.actual.reshape(*batch, columns, rows).swapaxes(-1, -2)
    slack = _rounding(expected) * float(np.abs(expected).max())
    if not np.all(np.abs(np.subtract(turned, expected, dtype=np.float64)) <= slack):
        return None
    return Diagnosis(
        "transposed",
        f"The result is transposed: {failure.name} holds the right values, stored column by column.",
        "In row-major order, which index is multiplied by the length of a row?",
    )


def _rounding(values: Values) -> float:
    """A generous bound on honest rounding error, relative to the size of the data."""
    return min(64 * float(np.finfo(values.dtype).eps), 0.01) if values.dtype.kind == "f" else 0.0


def _short_sum(failure: Failure) -> Diagnosis | None:
    places = np.flatnonzero(failure.wrong)
    if failure.unwritten.any() or places.size < 0.8 * failure.wrong.size:
        return None
    places = places[:: math.ceil(places.size / SAMPLED_ELEMENTS)]
    for terms in _candidate_terms(failure, places):
        sampled, length = places[: len(terms)], terms.shape[1]
        sums = np.zeros((len(terms), length + 1))
        np.cumsum(terms, axis=1, out=sums[:, 1:])
        slack = _rounding(failure.expected) * np.linalg.norm(terms, axis=1, keepdims=True)
        if not np.all(np.abs(sums[:, -1:] - failure.expected.flat[sampled][:, None]) <= slack):
            continue
        fits = np.all(np.abs(sums[:, :-1] - failure.actual.flat[sampled][:, None]) <= slack, axis=0)
        kept = next((count for count in _likely_cuts(failure, fits, len(terms)) if fits[count]), None)
        if kept is not None:
            holds = f"only the first {kept:,} of its {length:,} terms" if kept else "none of its terms"
            return Diagnosis(
                "short-sum",
                f"The last terms of the sum are missing: a wrong element holds {holds}.",
                "Where does your loop stop, and what happens to a remainder that does not fill a tile?",
            )
    return None


def _likely_cuts(failure: Failure, fits: Values, witnesses: int) -> list[int]:
    """One running sum passes through many values by chance, so few witnesses prove only the usual cuts."""
    length = len(fits)
    steps = {*failure.tile, *(1 << power for power in range(1, length.bit_length()))}
    cuts = {length - 1, *(length // step * step for step in steps)}
    if witnesses >= 4:
        cuts.update(np.flatnonzero(fits)[-1:].tolist())
    # Zeros have many causes. They are a cut sum if one dimension's remainder decides which cases fail.
    if len(_ragged_dimensions(failure)[0]) != 1:
        cuts.discard(0)
    return sorted(cuts - {length}, reverse=True)


def _candidate_terms(failure: Failure, places: Values) -> Iterator[Values]:
    """Guesses that the output is a sum along an axis of an input, or of the product of two inputs.

    Each guess is a row of terms for each of the first `places`. The caller checks it against the reference.
    """
    shape = [side for side in failure.expected.shape if side != 1]
    arrays = [values for values in failure.inputs.values() if values.ndim and values.size][:4]
    for factors in (*permutations(arrays, 2), *combinations(arrays, 1)):
        for axes in product(*(range(factor.ndim) for factor in factors)):
            turned = [np.moveaxis(factor, axis, -1) for factor, axis in zip(factors, axes, strict=True)]
            lengths = {factor.shape[-1] for factor in turned}
            free = [side for factor in turned for side in factor.shape[:-1]]
            if len(lengths) != 1 or [side for side in free if side != 1] != shape:
                continue
            some = places[: max(1, SAMPLED_TERMS // lengths.pop())]
            if turned[0].shape[-1] > SAMPLED_TERMS:
                continue
            indices = list(np.unravel_index(some, free)) if free else []
            terms = np.ones((len(some), 1))
            for factor in turned:
                terms = terms * factor[tuple(indices.pop(0) for _ in factor.shape[:-1])]
            yield terms


def _precision(failure: Failure) -> Diagnosis | None:
    expected, actual = failure.expected, failure.actual
    if expected.dtype.kind != "f" or failure.unwritten.any() or not np.isfinite(actual).all():
        return None
    hint = "Which type does each variable, tile and constant have on the way from the inputs to the result?"
    distance = float(np.abs(np.subtract(actual, expected, dtype=np.float64)).max())
    whole = actual.any() and np.array_equal(actual, np.trunc(actual))
    if whole and distance < 1 and not np.array_equal(expected, np.trunc(expected)):
        text = f"Precision was lost: every element of {failure.name} is a whole number, without its fraction."
        return Diagnosis("precision", text, hint)
    relative = distance / (float(np.abs(expected).max()) or 1)
    # A long sum that lacks a term is also slightly off.
    longest = max((values.size for values in failure.inputs.values()), default=0) / expected.size
    bound = min(5e-3, 0.02 / math.sqrt(max(longest, 1)))
    if not 0 < relative < bound or np.count_nonzero(failure.wrong) < 0.5 * expected.size:
        return None
    digits, due = round(-math.log10(relative)), np.finfo(expected.dtype).precision
    if digits >= due:
        return None
    text = f"Precision was lost: {failure.name} is right to about {digits} digits, and its type holds {due}."
    return Diagnosis("precision", text, hint)


def _square(failure: Failure) -> Diagnosis | None:
    names = _dimensions(failure)
    for equal in (*combinations(names, 2), tuple(names)) if len(names) > 1 else ():
        squares, others = [], []
        for shape, right in failure.siblings:
            sides = {shape[name] for name in equal}
            (squares if len(sides) == 1 else others).append((max(sides), right))
        sizes = {size for size, _ in squares} - {1}
        failed = [size for size, right in others if not right]
        if len(sizes) < 2 or not all(right for _, right in squares) or len(failed) < max(2, len(others) / 4):
            continue
        # The shape is to blame only if a larger square passes, and so does one with a partial tile.
        if min(failed) <= max(sizes) and (
            max(failure.tile) == 1 or any(s % max(failure.tile) for s in sizes)
        ):
            return Diagnosis(
                "square",
                f"It is right only for square shapes: all {len(squares)} cases with {' = '.join(equal)} "
                f"give the right values, and {len(failed)} of the other {len(others)} do not.",
                f"Where might {_listed(equal, 'and')} be mixed up: in a row's length, a bound, or x and y?",
            )
    return None


def _dimensions(failure: Failure) -> list[str]:
    shapes = [shape for shape, _ in failure.siblings]
    return [name for name in (shapes[0] if shapes else ()) if all(name in shape for shape in shapes)]


def _ragged_dimensions(failure: Failure) -> tuple[Sequence[str], int]:
    """The fewest dimensions that must be multiples of the tile for every case to be right, and that tile."""
    names, tile = _dimensions(failure)[:6], max(failure.tile)
    for count in range(1, len(names) + 1):
        for chosen in combinations(names, count):
            whole, ragged = [], []
            for shape, right in failure.siblings:
                largest = max(shape[name] for name in chosen)
                (ragged if any(shape[name] % tile for name in chosen) else whole).append((largest, right))
            failed = [size for size, right in ragged if not right]
            if (
                len(whole) < 2
                or not all(right for _, right in whole)
                or len(failed) < max(1, len(ragged) / 2)
            ):
                continue
            if min(failed) < max(size for size, _ in whole):
                return chosen, tile
    return (), tile


def _partial_tile(failure: Failure) -> Diagnosis | None:
    hint = "In a tile that sticks out over the edge, what does each thread load, and which threads store?"
    whole = [side // tile * tile for side, tile in zip(failure.wrong.shape, failure.tile, strict=True)]
    names, tile = _ragged_dimensions(failure)
    if all(whole) and (names or not failure.siblings) and not failure.wrong[tuple(map(slice, whole))].any():
        text = f"Only the last, partial tiles of {failure.name} are wrong. Every whole tile is right."
        return Diagnosis("partial-tile", text, hint)
    if not names:
        return None
    multiples = "is a multiple" if len(names) == 1 else "are multiples"
    text = f"Only a last, partial tile goes wrong: the values are right whenever {_listed(names, 'and')}"
    return Diagnosis("partial-tile", f"{text} {multiples} of {tile}.", hint)


def _zeros(failure: Failure) -> Diagnosis | None:
    if failure.unwritten.any() or failure.actual.any():
        return None
    lost = ", and can its type hold a fraction" if failure.expected.dtype.kind == "f" else ""
    return Diagnosis(
        "zeros",
        f"Every element of {failure.name} is zero.",
        f"Does the value that you compute reach {failure.name}{lost}?",
    )
