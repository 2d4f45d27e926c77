"""Shapes that find bugs, derived from each dimension's tile size."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import count

Extents = tuple[int, ...]

LONGEST_RANDOM_TILES = {1: 40, 2: 8, 3: 5}
"""By the number of dimensions, so that the work stays about the same."""


def _each_alone(
    tiles: Extents, alone: Callable[[int], int], others: Callable[[int], int]
) -> Iterator[Extents]:
    for chosen in range(len(tiles)):
        yield tuple((alone if axis == chosen else others)(tile) for axis, tile in enumerate(tiles))


def _all_together(tiles: Extents, *sizes: Callable[[int], int]) -> Iterator[Extents]:
    return (tuple(map(size, tiles)) for size in sizes)


def _prime_above(number: int) -> int:
    candidates = count(max(number + 1, 2))
    return next(value for value in candidates if all(value % f for f in range(2, math.isqrt(value) + 1)))


def aligned(tiles: Extents) -> Iterator[Extents]:
    yield from _all_together(tiles, lambda t: t, lambda t: 2 * t, lambda t: 4 * t)
    yield from _each_alone(tiles, lambda t: 3 * t, lambda t: t)
    for turn in range(len(tiles)):
        yield tuple(tile * ((axis + turn) % 3 + 1) for axis, tile in enumerate(tiles))
    if len(tiles) == 1:
        yield from _all_together(tiles, lambda t: 7 * t, lambda t: 16 * t)


def ragged(tiles: Extents) -> Iterator[Extents]:
    yield from _all_together(tiles, lambda t: t - 1, lambda t: t + 1, lambda t: 2 * t + 1)
    yield from _each_alone(tiles, lambda t: 2 * t - 1, lambda t: t)
    yield from _each_alone(tiles, lambda t: t + 1, lambda t: 2 * t)
    yield tuple(_prime_above(tile * (axis % 3 + 1) + 1) for axis, tile in enumerate(tiles))
    yield tuple(_prime_above(tile * (3 - axis % 3) - tile // 2) for axis, tile in enumerate(tiles))
    if len(tiles) == 1:
        yield from _all_together(tiles, lambda t: 4 * t - 1, lambda t: _prime_above(11 * t))


def edge(tiles: Extents) -> Iterator[Extents]:
    yield from _all_together(tiles, lambda _: 1, lambda _: 2, lambda _: 3)
    yield tuple(tile // 2 - 1 + axis % 3 for axis, tile in enumerate(tiles))
    if len(tiles) > 1:
        yield from _each_alone(tiles, lambda _: 1, lambda t: t + 3)
        yield from _each_alone(tiles, lambda t: 9 * t + 3, lambda _: 2)


def random_extents(ranges: Sequence[tuple[int, int]], seed: str) -> Iterator[Extents]:
    """Endless. Only `random()` is used, because Python keeps its sequence the same between versions."""
    draw = random.Random(seed).random
    while True:
        yield tuple(low + int(draw() * (high - low + 1)) for low, high in ranges)


FIXED_FAMILIES = {"aligned": aligned, "ragged": ragged, "edge": edge}
