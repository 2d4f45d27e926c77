"""Operands for the instruction tests: edge values first, then seeded random ones."""

import math
import random
import struct
from functools import cache

import numpy as np

from grader.backends.emulator.isa.formats import FORMATS
from grader.backends.emulator.isa.forms import BITS

CROSSED = 16
"""This many edge values of each type meet each other in every pair."""


def float_bits(number, type_name):
    if type_name == "f16":
        with np.errstate(over="ignore"):
            return int(np.float16(number).view(np.uint16))
    if type_name == "f64":
        return int.from_bytes(struct.pack("<d", number), "little")
    single = int.from_bytes(struct.pack("<f", number), "little")
    return single >> 16 if type_name == "bf16" else single


def _float_edges(name):
    layout = FORMATS[name]
    sign, one, infinity, normal = layout.sign, layout.one, layout.beyond_finite, 1 << layout.fraction
    half_ulp = one - (layout.fraction + 1) * normal
    crossed = [0, sign, one, sign | one, one + 1, one - 1, half_ulp, 1, sign | (normal - 1), normal]
    crossed += [infinity - 1, sign | (infinity - 1), infinity, sign | infinity]
    crossed += [infinity | normal >> 1 | 5, sign | infinity | normal >> 2 | 3]
    numbers = [0.5, 1.5, 2.5, 127.5, 255.5, 448, 464, 57344, 61440, 65504, 65520, 1 + 2**-8, 1 + 2**-11]
    numbers += [2.0**n for n in (-149, -133, -127, -126, -25, -24, -14, -10, 7, 15, 16, 31, 32, 63, 64, 127)]
    near = [max(float_bits(number, name) + step, 0) for number in numbers for step in (0, -1, 1)]
    return crossed + [bits | (sign * (i % 2)) for i, bits in enumerate(near)] + [sign | b for b in near[:9]]


def _integer_edges(bits):
    top = 1 << (bits - 1)
    crossed = [0, 1, 2, 7, 15, 16, 31, 32, 33, 64, 255, -1, -7, top, top - 1, top + 1]
    ties = [(1 << n) + (1 << (n - p)) for p in (8, 11, 24, 53) for n in (p, 30, 62) if p <= n < bits]
    near = [
        sign * (tie + step) for tie in (*ties, 128, 32768, 65520) for step in (-1, 0, 1) for sign in (1, -1)
    ]
    return [value % (1 << bits) for value in crossed + near]


def _random(name, rng):
    bits, kind = BITS[name], int(rng.random() * 4)
    anything = rng.getrandbits(bits)
    if name not in FORMATS:
        small = anything >> int(rng.random() * bits)
        return (anything, small, -small % (1 << bits), anything % 40)[kind]
    if kind == 0:
        return anything
    return float_bits(math.ldexp(rng.random() * 2 - 1, (0, 3, int(rng.random() * 32) - 16)[kind - 1]), name)


@cache
def column(name, position, count):
    """The values of one operand. The first two of an instruction cross their edge values."""
    if name == "pred":
        return column("u32", position + 7, count + 1024)[1024:] >> np.uint64(1) & np.uint64(1)
    if name in ("e4m3x2", "e5m2x2"):
        return np.arange(count, dtype=np.uint64) * np.uint64(0x0301) & np.uint64(0xFFFF)
    if name.endswith("x2"):
        low = column(name[:-2], position, count)
        return low | np.roll(low[:256], 77)[np.arange(count) % 256] << np.uint64(16)
    rng = random.Random(f"{name} {position}")
    edges = _float_edges(name) if name in FORMATS else _integer_edges(BITS[name])
    picks = {0: lambda i: i, 1: lambda i: i // CROSSED}.get(position, lambda i: rng.getrandbits(8))
    values = [edges[picks(i) % CROSSED] for i in range(CROSSED**2)]
    values += edges[CROSSED:] if position == 0 else []
    values += [_random(name, rng) for _ in range(count - len(values))]
    return np.array(values[:count], np.uint64)


def member_masks(count):
    """Warp by warp: whole, in halves, in tiles of four, and odd lanes apart from even ones."""
    groupings = (lambda a: 0, lambda a: a // 16, lambda a: a // 4, lambda a: a % 2)
    masks = [
        sum(1 << other for other in range(32) if group(other) == group(lane))
        for group in groupings
        for lane in range(32)
    ]
    return np.resize(np.array(masks, np.uint64), count)


def matrix_register(part, position, count):
    """Small whole numbers, whose products add up exactly in any order. Repeated elements agree."""
    rng = random.Random(f"{part.type} {position}")
    run = part.register_bits // part.element_bits
    matrix = {}

    def element(warp, cell):
        if part.type in FORMATS:
            return matrix.setdefault((warp, cell), float_bits(rng.getrandbits(3) - 4, part.type))
        return rng.getrandbits(part.element_bits)

    def register(thread, index):
        cells = part.cells[thread % 32][index * run :][:run]
        return sum(element(thread // 32, cell) << (i * part.element_bits) for i, cell in enumerate(cells))

    return [[register(thread, index) for thread in range(count)] for index in range(part.registers)]
