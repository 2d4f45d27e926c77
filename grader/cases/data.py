"""Fills arrays with data that shows up mistakes."""

import math
import zlib
from collections.abc import Mapping

import numpy as np

from grader.cases.plan import Case
from grader.cases.shapes import extents_of
from grader.spec.expressions import ExpressionError, evaluate, names_in, whole
from grader.spec.models import Arg, Data, Part
from grader.spec.parts import arrays, data_of
from grader.spec.types import DTYPES

CHUNK_ELEMENTS = 1 << 22
SMALL_INTEGER = 8
LOSABLE_TERM = 1e-3
"""Once terms times epsilon passes this, rounding in a sum of fractions could hide a missing term."""


def terms_of(output: Arg, part: Part, values: Mapping[str, float]) -> int:
    """How many terms are summed into one element: the extents that the output lacks, or else the longest."""
    if output.terms is not None:
        return max(whole(output.terms, values), 1)
    kept = {name for extent in output.shape or [] for name in names_in(extent)}
    summed, longest = [], 1
    for array in arrays(part):
        if array.role in ("input", "inout"):
            extents = extents_of(array, values)
            pairs = zip(array.shape or [], extents, strict=True)
            lacking = [size for extent, size in pairs if not names_in(extent) or set(names_in(extent)) - kept]
            summed += [math.prod(lacking)] if lacking else []
            longest = max([longest, *extents])
    return max(max(summed, default=longest), 1)


def distribution(array: Arg, part: Part, case: Case) -> Data | None:
    """None for an output that starts unset. Never `auto`."""
    if array.role in ("output", "result") and array.data is None and array.name not in case.data:
        return None
    data = case.data.get(array.name) or data_of(array.data)
    if data.kind != "auto":
        return data
    # Fractions expose an int accumulator or a float tile. Small integers keep long sums exact.
    floats = [it for it in arrays(part) if it.role != "input" and DTYPES[it.type].startswith("float")]
    epsilons = [(np.finfo(DTYPES[it.type]).eps, it) for it in floats if it.type not in ("half", "__half")]
    long_sum = any(terms_of(it, part, case.values) * float(eps) > LOSABLE_TERM for eps, it in epsilons)
    bounded = data.low is not None or data.high is not None
    whole_numbers = not DTYPES[array.type].startswith("float") or (long_sum and not bounded)
    return Data(
        kind="integers" if whole_numbers else "uniform", low=data.low, high=data.high, sorted=data.sorted
    )


def fill(target: np.ndarray, name: str, data: Data, case: Case) -> None:
    """In pieces, since the target may be a file of gigabytes."""
    generator = np.random.default_rng([case.seed, zlib.crc32(name.encode()), *case.shape.values()])
    low, high = _bounds(target.dtype, name, data, case.values)
    flat = target.reshape(-1)
    for start in range(0, flat.size, CHUNK_ELEMENTS):
        piece = flat[start : start + CHUNK_ELEMENTS]
        if data.kind == "constant":
            piece[:] = low
        elif data.kind == "ramp":
            piece[:] = low + np.arange(start, start + piece.size)
        elif data.kind == "normal":
            piece[:] = generator.normal(low, high - low, piece.size)
        elif data.kind == "uniform" and target.dtype.kind == "f":
            piece[:] = generator.uniform(low, high, piece.size)
        else:
            drawn = target.dtype if target.dtype.kind != "f" else np.dtype(np.int32)
            piece[:] = generator.integers(math.ceil(low), math.floor(high), piece.size, drawn, endpoint=True)
    if data.sorted and target.ndim:
        target.sort()


def _bounds(dtype: np.dtype, name: str, data: Data, values: Mapping[str, float]) -> tuple[float, float]:
    reach = SMALL_INTEGER if dtype.kind in "iu" or (data.kind == "integers" and dtype.kind == "f") else 1
    from_zero = dtype.kind in "ub" or data.kind in ("normal", "ramp")
    low = evaluate((0 if from_zero else -reach) if data.low is None else data.low, values)
    high = evaluate(max(reach, low + 1) if data.high is None else data.high, values)
    if data.kind == "constant":
        low = high = evaluate(data.value, values)
    limits = np.iinfo(dtype) if dtype.kind in "iu" else None
    empty = math.ceil(low) > math.floor(high) if data.kind == "integers" else low > high
    if empty or (limits and not limits.min <= low <= high <= limits.max):
        raise ExpressionError(f"the data of {name} cannot run from {low} to {high} as {dtype.name}")
    return low, high
