"""How large a case may be. It is worked out from the shape alone, before anything is allocated."""

import math
from collections.abc import Mapping

from grader.spec.expressions import ExpressionError, whole
from grader.spec.models import Arg, Part
from grader.spec.parts import arrays, dimensions
from grader.spec.timing import Sweep
from grader.spec.types import DTYPES, bytes_of

MAX_CASES_PER_GROUP = 2000
MAX_EMULATED_GIB = 1
"""The emulator's worker has 4 GiB for the arrays, their copies and what its checks remember."""
MAX_GPU_GIB = 64
MAX_DIMENSION_BITS = 36


def extents_of(array: Arg, values: Mapping[str, float]) -> tuple[int, ...]:
    extents = tuple(whole(extent, values) for extent in array.shape or [])
    if any(extent < 0 for extent in extents):
        raise ExpressionError(f"{array.name} would have the shape {list(extents)}; add a `where` or a `min`")
    return extents


class SizeLimit:
    def __init__(self, part: Part, gpu_only: bool) -> None:
        self._arrays, self._dimensions, self._gpu_only = arrays(part), dimensions(part), gpu_only

    def excess(self, values: Mapping[str, float]) -> str | None:
        """Why the case with these dimensions, defines and params is too large, if it is."""
        for name in self._dimensions:
            if abs(values[name]) > 1 << MAX_DIMENSION_BITS:
                return f"{name} is too large: a dimension may be at most 2 ** {MAX_DIMENSION_BITS}"
        size = sum(math.prod(extents_of(it, values)) * bytes_of(DTYPES[it.type]) for it in self._arrays)
        if size <= (MAX_GPU_GIB if self._gpu_only else MAX_EMULATED_GIB) << 30:
            return None
        shape = " ".join(f"{name}={values[name]}" for name in self._dimensions) or "the case"
        return (
            f"{shape} is too large: its arrays take {-(-size >> 30):,} GiB. A case may take "
            f"{MAX_EMULATED_GIB} GiB, or {MAX_GPU_GIB} GiB in a sweep or a `gpu_only` group"
        )


def sweep_values(sweep: Sweep, part: Part, x: int, setting: Mapping[str, int]) -> dict[str, int]:
    """The dimensions at one point of a sweep, and the defines and params that it changes."""
    chosen = {**setting, sweep.x: x}
    known = {**part.defines, **part.params, **chosen}
    return chosen | {name: whole(value, known) for name, value in sweep.at.items()}
