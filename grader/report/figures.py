"""The geometry of the pictures and charts, in SVG's pixels. The templates draw them."""

import math
import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from grader.report import wording
from grader.result.evidence import STATES, Picture
from grader.result.timing import Point, Timing

Tick = tuple[float, str]

MAP_SIDE, LARGEST_CELL, LEAST_BLOCK = 288, 18, 7
CHART_WIDTH, CHART_HEIGHT = 340, 190


class Map(Struct, frozen=True):
    width: float
    height: float
    areas: tuple[str, ...]
    """A path for each of `STATES`."""
    boundaries: str
    """Empty if blocks are too small to draw."""
    columns: list[Tick]
    rows: list[Tick]


def output_map(picture: Picture, vector: bool) -> Map:
    """Blocks that stick out over the edge are drawn whole, since that is where most bugs are."""
    reach = [
        math.ceil(extent / block) * block if block <= 32 * cell and not vector else extent
        for extent, block, cell in zip(picture.extent, picture.block, picture.cell, strict=True)
    ]
    cells = [math.ceil(extent / cell) for extent, cell in zip(reach, picture.cell, strict=True)]
    within_a_block = not vector and tuple(reach) == picture.block
    side = min(LARGEST_CELL, (MAP_SIDE // 2 if within_a_block else MAP_SIDE) // max(cells))
    sides = (side, side) if min(cells) * side >= 48 else [min(LARGEST_CELL, MAP_SIDE // n) for n in cells]
    down, across = (pixels / cell for pixels, cell in zip(sides, picture.cell, strict=True))
    height, width = round(reach[0] * down, 2), round(reach[1] * across, 2)
    boundaries = ""
    if math.prod(picture.block) > 1:
        boundaries += "".join(f"M0 {y:g}H{width:g}" for y in _edges(reach[0], picture.block[0], down))
        boundaries += "".join(f"M{x:g} 0V{height:g}" for x in _edges(reach[1], picture.block[1], across))
    limits = (picture.extent[0] * down, picture.extent[1] * across)
    return Map(
        width,
        height,
        tuple(_area(picture, state, sides, limits) for state in STATES),
        boundaries,
        _index_ticks(picture.extent[1], picture.block[1], across, 40, 1),
        _index_ticks(picture.extent[0], picture.block[0], down, 24, picture.extent[1] if vector else 1),
    )


def _edges(extent: int, block: int, scale: float) -> list[float]:
    return (
        [round(at * scale, 2) for at in range(0, extent + 1, block)] if block * scale >= LEAST_BLOCK else []
    )


def _area(picture: Picture, state: str, sides: Sequence[int], limits: tuple[float, float]) -> str:
    path, top = [], 0
    for bottom, row in enumerate(picture.rows, 1):
        if picture.rows[bottom : bottom + 1] == (row,):  # Like rows share their rectangles.
            continue
        for run in re.finditer(re.escape(state) + "+", row):
            left, right = run.start() * sides[1], min(run.end() * sides[1], limits[1])
            path.append(
                f"M{left} {top * sides[0]}H{right:.4g}V{min(bottom * sides[0], limits[0]):.4g}H{left}z"
            )
        top = bottom
    return "".join(path)


def _index_ticks(extent: int, block: int, scale: float, gap: int, stride: int) -> list[Tick]:
    step = block
    while step * scale < gap:
        step *= 2
    return [(round(at * scale, 2), str(at * stride)) for at in range(0, extent, step)]


class Mark(Struct, frozen=True):
    x: float
    y: float
    low: float
    high: float
    """The ends of the spread."""


class Chart(Struct, frozen=True):
    y_label: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    series: list[list[Mark]]
    width: int = CHART_WIDTH
    height: int = CHART_HEIGHT


def charts(timing: Timing) -> list[Chart]:
    """Time and, if there is one, the rate. A sweep with a single x has only its table."""
    times = _chart(timing, "milliseconds", lambda point: (point.milliseconds, point.spread))
    rates = _chart(timing, timing.rate_unit, lambda point: (point.rate, 0.0))
    return [chart for chart in (times, rates) if chart]


def _chart(timing: Timing, label: str, read: Callable[[Point], tuple[float | None, float]]) -> Chart | None:
    series = [
        sorted(
            (point.x, y, spread)
            for point in line.points
            for y, spread in [read(point)]
            if y and 0 < y < math.inf
        )
        for line in timing.series
    ]
    xs = sorted({x for line in series for x, _, _ in line})
    if len(xs) < 2:
        return None
    across = _scale(xs[0], xs[-1], xs[0] > 0 and xs[-1] >= 4 * xs[0], 12, CHART_WIDTH - 12)
    ticks, logarithmic = _value_ticks([y for line in series for _, y, _ in line])
    up = _scale(ticks[0], ticks[-1], logarithmic, CHART_HEIGHT, 0)
    marks = [
        [
            Mark(across(x), up(y), up(max(y - s / 2, ticks[0])), up(min(y + s / 2, ticks[-1])))
            for x, y, s in line
        ]
        for line in series
    ]
    x_ticks: list[Tick] = []
    for x in xs:
        if not x_ticks or across(x) - x_ticks[-1][0] >= 38:
            x_ticks.append((across(x), size_label(x)))
    y_ticks = [(up(tick), wording.number(tick)) for tick in ticks]
    return Chart(label + ", log scale" * logarithmic, x_ticks, y_ticks, marks)


def _scale(low: float, high: float, logarithmic: bool, start: float, end: float) -> Callable[[float], float]:
    bend: Callable[[float], float] = math.log if logarithmic else float
    return lambda value: round(
        start + (end - start) * (bend(value) - bend(low)) / (bend(high) - bend(low)), 1
    )


def _value_ticks(values: list[float]) -> tuple[list[float], bool]:
    low, high = min(values), max(values)
    if high > 30 * low:
        first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
        stride = math.ceil((last - first) / 7)
        return [10.0**power for power in range(first, last + stride, stride)], True
    unit = 10.0 ** math.floor(math.log10(high / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor * 5 >= high)
    return [step * count for count in range(math.ceil(high / step) + 1)], False


def size_label(x: float) -> str:
    if x > 8192 and x == 2 ** round(math.log2(x)):
        return "2" + str(round(math.log2(x))).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{x:.10g}"


def timing_rows(timing: Timing) -> list[tuple[str, list[Point | None]]]:
    """One row for each x, with a point from each series."""
    by_x = [{point.x: point for point in line.points} for line in timing.series]
    return [
        (size_label(x), [line.get(x) for line in by_x]) for x in sorted({x for line in by_x for x in line})
    ]
