"""The names that requirements and questions may use, and their values for one execution."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import asdict

from grader.counters import ArrayUse, Counts, HostCounts, LaunchRecord, ThreadPeaks

PER_ELEMENT = ("loads_per_element", "loads_per_element_per_block")
"""These need a job with `profile`."""


def measure(launches: Sequence[LaunchRecord], host: HostCounts) -> dict[str, float]:
    """Counts are summed over the launches. A launch's own geometry is the greatest among them."""
    launches = [run for run in launches if not _is_a_librarys_fill(run)]

    def total(value: Callable[[LaunchRecord], float]) -> float:
        return sum(map(value, launches))

    def most(value: Callable[[LaunchRecord], float]) -> float:
        return max(map(value, launches), default=0)

    counts = {name: sum(getattr(run.totals, name) for run in launches) for name in Counts.__struct_fields__}
    peaks = {
        f"{name}_per_thread": max((getattr(run.per_thread, name) for run in launches), default=0)
        for name in ThreadPeaks.__struct_fields__
    }
    return {
        **counts,
        **peaks,
        **asdict(host),
        "flops": counts["half_flops"] + counts["float_flops"] + counts["double_flops"],
        "sectors_per_load": counts["load_sectors"] / max(counts["load_requests"], 1),
        "sectors_per_store": counts["store_sectors"] / max(counts["store_requests"], 1),
        "launches": len(launches),
        "blocks": total(lambda run: math.prod(run.grid)),
        "threads": total(lambda run: math.prod(run.grid) * math.prod(run.block)),
        "warps": total(lambda run: math.prod(run.grid) * math.ceil(math.prod(run.block) / 32)),
        "last_launch_blocks": math.prod(launches[-1].grid) if launches else 0,
        "block_threads": most(lambda run: math.prod(run.block)),
        "block_x": most(lambda run: run.block[0]),
        "block_y": most(lambda run: run.block[1]),
        "block_z": most(lambda run: run.block[2]),
        "static_shared_bytes": most(lambda run: run.static_shared_bytes),
        "dynamic_shared_bytes": most(lambda run: run.dynamic_shared_bytes),
    }


def _is_a_librarys_fill(run: LaunchRecord) -> bool:
    """A new thrust::device_vector launches one. It counts no more than cudaMemset does."""
    return not run.lines and run.totals.global_stores > 0 and not run.totals.global_loads


def per_array(launches: Sequence[LaunchRecord]) -> dict[str, Callable[[str], int]]:
    """Functions of an array's name. A struct's name stands for the arrays in it."""

    def over(field: str, merge: Callable[[Iterable[int]], int]) -> Callable[[str], int]:
        def uses(name: str) -> Iterable[ArrayUse]:
            found = (use for run in launches for use in run.arrays)
            return (use for use in found if name in (use.name, use.name.partition(".")[0]))

        return lambda name: merge([0, *(getattr(use, field) for use in uses(name))])

    return {
        "loads": over("loads", sum),
        "stores": over("stores", sum),
        "loads_per_element": over("most_loads_of_an_element", max),
        "loads_per_element_per_block": over("most_loads_of_an_element_by_a_block", max),
    }


def namespace(launches: Sequence[LaunchRecord], host: HostCounts, arrays: Iterable[str]) -> dict[str, Any]:
    """For expressions, in which `loads(A)` passes the name A."""
    names = {name.partition(".")[0] for name in arrays}
    return {**measure(launches, host), **per_array(launches), **{name: name for name in names}}
