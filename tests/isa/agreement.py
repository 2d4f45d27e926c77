"""Compares results with the GPU's."""

import numpy as np

from grader.backends.emulator.isa.formats import FORMATS


def as_numbers(bits, type_name):
    if type_name == "f16":
        return bits.astype(np.uint16).view(np.float16)
    if type_name == "f64":
        return bits.view(np.float64)
    return (bits.astype(np.uint32) << np.uint32(16 * (type_name == "bf16"))).view(np.float32)


def close(ours, theirs, type_name, ulps, absolute=0.0):
    """NaN is close to any NaN, and an infinity only to itself."""
    if type_name.endswith("x2"):
        halves = ((x >> np.uint64(shift) & np.uint64(0xFFFF) for x in (ours, theirs)) for shift in (0, 16))
        return np.logical_and(*(close(*half, type_name[:-2], ulps, absolute) for half in halves))
    if type_name not in FORMATS:
        return ours == theirs
    a, b = as_numbers(ours, type_name), as_numbers(theirs, type_name)
    with np.errstate(all="ignore"):
        near = (np.maximum(ours, theirs) - np.minimum(ours, theirs) <= ulps) | (abs(a - b) < absolute)
    return (ours == theirs) | (np.isnan(a) & np.isnan(b)) | (near & np.isfinite(a) & np.isfinite(b))


def differences(agrees, sources, ours, theirs):
    """The first few threads that disagree, in words."""

    def words(rows, thread):
        return " ".join(f"{value:#x}" for value in rows[:, thread])

    return [
        f"{words(sources, thread)} gives {words(ours, thread)}, and {words(theirs, thread)} on the GPU"
        for thread in np.flatnonzero(~agrees.all(axis=0))[:3]
    ]
