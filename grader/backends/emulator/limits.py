"""The launches that hardware refuses."""

from collections.abc import Mapping
from math import prod

from grader.backends.emulator.lowering.layout import Layout
from grader.counters import Dim3
from grader.findings import Finding

DEFAULT_SHARED_BYTES = 48 << 10
MOST_SHARED_BYTES = 163 << 10
"""On compute capability 8.0, for a kernel that asks for more than the default."""
MOST_LOCAL_BYTES = 512 << 10
MOST_THREADS = 1024
LARGEST_BLOCK = (1024, 1024, 64)
LARGEST_GRID = ((1 << 31) - 1, 65535, 65535)


def refusal(
    layout: Layout, grid: Dim3, block: Dim3, shared_bytes: int, max_dynamic_shared: int
) -> Finding | None:
    problem = _of_geometry(grid, block) or _of_threads(layout.kernel.directives, block)
    return _finding(problem or _of_shared(layout, shared_bytes, max_dynamic_shared) or _of_local(layout))


def refusal_for_any_kernel(grid: Dim3, block: Dim3) -> Finding | None:
    return _finding(_of_geometry(grid, block) or _of_threads({}, block))


def _finding(problem: tuple[str, str, str] | None) -> Finding | None:
    if problem is None:
        return None
    topic, message, hint = problem
    return Finding("launch-error", f"a GPU refuses this launch: {message}", hint=hint, topic=topic)


def _of_geometry(grid: Dim3, block: Dim3) -> tuple[str, str, str] | None:
    return _of_shape("block", "threads", block, LARGEST_BLOCK) or _of_shape(
        "grid", "blocks", grid, LARGEST_GRID
    )


def _of_local(layout: Layout) -> tuple[str, str, str] | None:
    size = sum(variable.size for variable in layout.kernel.variables.values() if variable.space == "local")
    if size <= MOST_LOCAL_BYTES:
        return None
    message = f"each thread has {size} bytes of local arrays, and the most is {MOST_LOCAL_BYTES}"
    return "local memory", message, "Does every thread need an array of that size for itself?"


def _shape(dimensions: tuple[int, ...]) -> str:
    return " x ".join(map(str, dimensions))


def _of_shape(what: str, unit: str, shape: Dim3, largest: Dim3) -> tuple[str, str, str] | None:
    if min(shape) < 1:
        return (
            f"empty {what}",
            f"the {what} has {_shape(shape)} {unit}",
            "Does a division round down to zero?",
        )
    for axis, size, most in zip("xyz", shape, largest, strict=True):
        if size > most:
            message = f"the {what} has {_shape(shape)} {unit}, and the most along {axis} is {most}"
            return f"large {what}", message, "Are the grid and the block in the right order?"
    return None


def _of_threads(directives: Mapping[str, tuple[int, ...]], block: Dim3) -> tuple[str, str, str] | None:
    most = min(prod(directives.get("maxntid", (MOST_THREADS,))), MOST_THREADS)
    if prod(block) > most:
        reason = "the most is" if most == MOST_THREADS else "the kernel's __launch_bounds__ allow"
        message = f"a block of {_shape(block)} has {prod(block)} threads, and {reason} {most}"
        return "large block", message, "The limit is on the product of a block's dimensions."
    if "reqntid" in directives and (*directives["reqntid"], 1, 1)[:3] != tuple(block):
        return "required block", f"the kernel requires blocks of {_shape(directives['reqntid'])}", ""
    return None


def _of_shared(layout: Layout, dynamic: int, max_dynamic: int) -> tuple[str, str, str] | None:
    static = layout.static_shared_bytes
    most = (
        DEFAULT_SHARED_BYTES
        if max_dynamic == DEFAULT_SHARED_BYTES
        else min(static + max_dynamic, MOST_SHARED_BYTES)
    )
    if dynamic >= 0 and static + dynamic <= most:
        return None
    message = f"a block asks for {static + dynamic} bytes of shared memory, and the most is {most}"
    return (
        "shared memory",
        message,
        "The launch's third argument is the bytes for one block, not for the grid.",
    )
