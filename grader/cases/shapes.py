"""Turns a group's `shapes` into values for the dimensions, within the spec's constraints."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import islice, product

from msgspec import Struct

from grader.cases.families import FIXED_FAMILIES, LONGEST_RANDOM_TILES, Extents, random_extents
from grader.spec.expressions import ExpressionError, evaluate, whole
from grader.spec.models import Dimension, Part, Selection
from grader.spec.parts import arrays, dimensions, listed
from grader.spec.sizes import extents_of as extents_of

Shape = dict[str, int]

DEFAULT_TILE = 32
LARGEST_INFERRED_TILE = 1 << 16
RANDOM_TRIES_PER_CASE = 200


class Axis(Struct, frozen=True):
    name: str
    tile: int
    low: int
    high: int | None
    step: int

    def fit(self, value: int, step: int) -> int | None:
        """The nearest allowed multiple of `step`."""
        value = max(value, self.low)
        value += -value % step
        if self.high is not None and value > self.high:
            value = self.high - self.high % step
        return value if value >= self.low else None


class ShapeSpace:
    """The shapes that one selection allows, at one setting of its defines and params."""

    def __init__(self, part: Part, selection: Selection, settings: Mapping[str, float]) -> None:
        self._part, self._selection, self._settings = part, selection, settings
        self._arrays = arrays(part)
        names = dimensions(part)
        tiles = _tiles(part, selection, settings, names)
        self.axes = [_axis(name, part.dims.get(name, Dimension()), tiles[name], settings) for name in names]

    def shapes(self, seed: int) -> list[Shape]:
        if not self.axes:
            return [{}]
        found: list[Extents] = []
        for item in listed(self._selection.shapes):
            if isinstance(item, dict):
                choices = (
                    [whole(it, self._settings) for it in listed(item[axis.name])] for axis in self.axes
                )
                found += product(*choices)
            elif item == "random":
                found += self._random(seed)
            else:
                tiles = tuple(axis.tile for axis in self.axes)
                found += self._allowed(FIXED_FAMILIES[item](tiles), whole_tiles=item == "aligned")
        return [self._named(extents) for extents in dict.fromkeys(found)]

    def allows(self, shape: Shape) -> bool:
        values = {**self._settings, **shape}
        return (
            all(axis.fit(shape[axis.name], axis.step) == shape[axis.name] for axis in self.axes)
            and all(evaluate(rule, values) for rule in [*self._part.where, *self._selection.where])
            and all(math.prod(extents_of(it, values)) <= self._part.max_elements for it in self._arrays)
        )

    def _named(self, extents: Extents) -> Shape:
        return {axis.name: extent for axis, extent in zip(self.axes, extents, strict=True)}

    def _allowed(self, candidates: Iterator[Extents], whole_tiles: bool = False) -> Iterator[Extents]:
        steps = [math.lcm(axis.step, axis.tile if whole_tiles else 1) for axis in self.axes]
        for extents in candidates:
            fitted = (axis.fit(*pair) for axis, *pair in zip(self.axes, extents, steps, strict=True))
            complete = tuple(extent for extent in fitted if extent is not None)
            if len(complete) == len(extents) and self.allows(self._named(complete)):
                yield complete

    def _random(self, seed: int) -> Iterator[Extents]:
        tiles = LONGEST_RANDOM_TILES.get(len(self.axes), 2)
        reach = [min(axis.low + tiles * axis.tile, self._part.max_elements) for axis in self.axes]
        ranges = [(it.low, min(top, it.high or top)) for it, top in zip(self.axes, reach, strict=True)]
        wanted = self._selection.random_cases
        draws = random_extents(ranges, f"{seed} {sorted(self._settings.items())}")
        return islice(self._allowed(islice(draws, wanted * RANDOM_TRIES_PER_CASE)), wanted)


def _axis(name: str, bounds: Dimension, tile: int, settings: Mapping[str, float]) -> Axis:
    axis = Axis(
        name,
        tile if bounds.tile is None else whole(bounds.tile, settings),
        whole(bounds.min, settings),
        None if bounds.max is None else whole(bounds.max, settings),
        whole(bounds.multiple_of, settings),
    )
    if not 1 <= axis.tile <= 1 << 30 or axis.step < 1 or axis.low < 0:
        raise ExpressionError(
            f"the tile and `multiple_of` of {name} must be positive, and `min` not negative"
        )
    return axis


def _tiles(part: Part, selection: Selection, settings: Mapping[str, float], names: list[str]) -> Shape:
    stated = part.tile if selection.tile is None else selection.tile
    if stated is not None or part.launch is None:
        return dict.fromkeys(names, whole(DEFAULT_TILE if stated is None else stated, settings))
    covered = {name: _covered_by_one_block(part, settings, names, name) for name in names}
    block_x = whole(listed(part.launch.block)[0], {**settings, **dict.fromkeys(names, DEFAULT_TILE)})
    others = max(filter(None, covered.values()), default=block_x if block_x > 1 else DEFAULT_TILE)
    return {name: tile or others for name, tile in covered.items()}


def _covered_by_one_block(
    part: Part, settings: Mapping[str, float], names: list[str], name: str
) -> int | None:
    """The distance between the sizes at which the grid grows, if it grows with this dimension in steps."""
    assert part.launch
    grid = listed(part.launch.grid)

    def blocks(size: int) -> float:
        values = {**settings, **dict.fromkeys(names, 1), name: size}
        return math.prod(max(math.ceil(evaluate(extent, values)), 1) for extent in grid)

    def last_size_like(size: int) -> int:
        return bisect_right(range(LARGEST_INFERRED_TILE), blocks(size), lo=size, key=blocks) - 1

    first = last_size_like(1)
    if first >= LARGEST_INFERRED_TILE // 2:
        return None
    tile = last_size_like(first + 1) - first
    return tile if 1 < tile < LARGEST_INFERRED_TILE // 2 else None
