"""Names the pattern in a wrong output. A wrong guess misleads, so each test asks for more than a likeness."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, permutations, product

import numpy as np
from msgspec import Struct

from grader.backends.records import Values
from grader.result.evidence import Diagnosis

Sibling = tuple[dict[str, int], bool]
"""Another case's dimensions, and whether its values were right."""
Sized = list[tuple[int, bool]]
"""For each of some siblings, the largest of some dimensions, and whether its values were right."""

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
    tiles: dict[str, int]


def diagnose(failure: Failure) -> Diagnosis | None:
    """Several may fit, as a mix-up of dimensions can also cut a sum. Those nearer the cause come first."""
    tests = (_grid, _transposed, _square, _short_sum, _precision, _one_block, _partial_tile, _zeros)
    with np.errstate(all="ignore"):
        return next(filter(None, (test(failure) for test in tests)), None)


def _wrong_just_outside(failure: Failure, corner: Sequence[int]) -> bool:
    """Whether the corner is right and the rest wrong, but for elements that are right by chance."""
    inside = failure.wrong[tuple(slice(side) for side in corner)]
    outside = failure.wrong.size - inside.size
    return not inside.any() and int(np.count_nonzero(failure.wrong)) >= 0.8 * outside


def _by(sides: Sequence[int]) -> str:
    return " x ".join(map(str, sides))


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _grid(failure: Failure) -> Diagnosis | None:
    shape, reach = failure.wrong.shape, failure.covered or ()
    # Either of x and y may run along the rows.
    fitting = (
        it for it in (reach, reach[::-1]) if len(it) == len(shape) and _wrong_just_outside(failure, it)
    )
    if (covered := next(fitting, None)) is None:
        return None
    return Diagnosis(
        "grid",
        f"The grid is too small: it covers {_by(covered)} elements, and {failure.name} has {_by(shape)}. "
        "Everything that it covers is right.",
        "Which thread takes the last element? Mind how the number of blocks is rounded.",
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
    steps = {*failure.tiles.values(), *(1 << power for power in range(1, length.bit_length()))}
    cuts = {length - 1, *(length // step * step for step in steps)}
    if witnesses >= 4:
        cuts.update(np.flatnonzero(fits)[-1:].tolist())
    # Zeros have many causes. They are a cut sum if one dimension's remainder decides which cases fail.
    if len(_ragged_dimensions(failure)) != 1:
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
            some = places[: SAMPLED_TERMS // lengths.pop()]
            if not some.size:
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
    names = list(failure.tiles)
    for equal in (*combinations(names, 2), tuple(names)) if len(names) > 1 else ():
        squares, others = _split(failure, equal, _is_square)
        failed = [size for size, right in others if not right]
        if not _divides(squares, failed) or len(failed) < max(2, len(others) / 4):
            continue
        # If all the squares were whole tiles, a partial tile could be to blame instead.
        tile = failure.tiles[equal[0]]
        if tile == 1 or any(size > 1 and size % tile for size, _ in squares):
            return Diagnosis(
                "square",
                f"It is right only for square shapes: all {len(squares)} cases with {' = '.join(equal)} "
                f"give the right values, and {len(failed)} of the {len(others)} others give wrong ones.",
                f"Where might {_listed(equal)} be mixed up: in a row's length, a bound, or x and y?",
            )
    return None


def _is_square(sizes: list[int], _: list[int]) -> bool:
    return len(set(sizes)) == 1


def _is_whole(sizes: list[int], tiles: list[int]) -> bool:
    return all(size % tile == 0 for size, tile in zip(sizes, tiles, strict=True))


def _split(
    failure: Failure, names: Sequence[str], test: Callable[[list[int], list[int]], bool]
) -> tuple[Sized, Sized]:
    """The siblings whose named dimensions pass the test, and the rest."""
    sides: dict[bool, Sized] = {True: [], False: []}
    for shape, right in failure.siblings:
        sizes = [shape[name] for name in names]
        sides[test(sizes, [failure.tiles[name] for name in names])].append((max(sizes), right))
    return sides[True], sides[False]


def _divides(passing: Sized, failed: list[int]) -> bool:
    """Whether several such cases are all right, and not merely because they are the smaller ones."""
    sizes = {size for size, _ in passing} - {1}
    return (
        len(sizes) > 1 and all(right for _, right in passing) and min(failed, default=math.inf) <= max(sizes)
    )


def _ragged_dimensions(failure: Failure) -> Sequence[str]:
    """The fewest dimensions that must be multiples of their tiles for every case to be right."""
    names = list(failure.tiles)[:6]
    for chosen in (some for count in range(len(names)) for some in combinations(names, count + 1)):
        whole, ragged = _split(failure, chosen, _is_whole)
        failed = [size for size, right in ragged if not right]
        if _divides(whole, failed) and len(failed) >= len(ragged) / 2:
            return chosen
    return ()


def _partial_tile(failure: Failure) -> Diagnosis | None:
    hint = "In a tile that sticks out over the edge, what does each thread load, and which threads store?"
    whole = [side // tile * tile for side, tile in zip(failure.wrong.shape, failure.tile, strict=True)]
    names = _ragged_dimensions(failure)
    if all(whole) and (names or not failure.siblings) and not failure.wrong[tuple(map(slice, whole))].any():
        text = f"Only the last, partial tiles of {failure.name} are wrong. Every whole tile is right."
        return Diagnosis("partial-tile", text, hint)
    if not names:
        return None
    tiles = {failure.tiles[name] for name in names}
    multiples = "is a multiple" if len(names) == 1 else "are multiples"
    when = f"{_listed(names)} {multiples} of {tiles.pop() if len(tiles) == 1 else 'their tiles'}"
    return Diagnosis("partial-tile", f"Only a last, partial tile goes wrong: it is right when {when}.", hint)


def _zeros(failure: Failure) -> Diagnosis | None:
    if failure.unwritten.any() or failure.actual.any():
        return None
    lost = ", and can its type hold a fraction" if failure.expected.dtype.kind == "f" else ""
    return Diagnosis(
        "zeros",
        f"Every element of {failure.name} is zero.",
        f"Does the value that you compute reach {failure.name}{lost}?",
    )
