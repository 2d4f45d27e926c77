"""A small subset of Python that is compiled to machine code. The runtime and the checks are written in it.

A `@routine` may use assignments, `if`, `while`, `for` over `range` or `lanes`, and other routines. Every
`int` is a signed 64-bit integer, and a global is read once, when the routine is compiled. `//` and `%` are
for numbers that are not negative. `subset.py` lists the syntax. All else, and any mismatch of types, is
refused when the routine is compiled.
"""

from grader.backends.emulator.native.language import (
    LANES,
    Bytes,
    Lanes,
    Longs,
    Record,
    Shorts,
    Words,
    copy_bytes,
    count_ones,
    fill_bytes,
    inlined,
    invoke,
    lane_numbers,
    lanes,
    lowest,
    routine,
)

__all__ = [
    "LANES",
    "Bytes",
    "Lanes",
    "Longs",
    "Record",
    "Shorts",
    "Words",
    "copy_bytes",
    "count_ones",
    "fill_bytes",
    "inlined",
    "invoke",
    "lane_numbers",
    "lanes",
    "lowest",
    "routine",
]
