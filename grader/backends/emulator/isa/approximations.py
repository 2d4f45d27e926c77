"""The .approx instructions, for which PTX states only a largest error.

They are series in double precision rather than calls into the C library, so every machine gets the same bits.
"""

import math
from collections.abc import Callable, Sequence
from ctypes import c_float

from grader.backends.emulator.isa.formats import F64, compute, decode, flush, power_of_two
from grader.backends.emulator.isa.forms import HALVES, Operation, Place, form
from grader.backends.emulator.isa.values import Value, select

_LN2 = 0.6931471805599453
_HIGH_WORD = 0xFFFFFFFF << 32
_LOOP = Place.VECTOR_LOOP


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def _exp2(x: Value) -> Value:
    bounded = x.max(-200.0).min(200.0)
    whole = bounded.call("rint")
    series = _polynomial((bounded - whole) * _LN2, [1 / math.factorial(n) for n in range(10)])
    return select(x.is_nan(), x, series * power_of_two(whole.to_integer(32)))


def _log2(x: Value) -> Value:
    exponent = ((x * math.sqrt(2)).as_bits() >> F64.fraction).to(32).with_sign(True) - F64.bias
    fraction = x * power_of_two(-exponent)
    ratio = (fraction - 1.0) / (fraction + 1.0)
    series = ratio * _polynomial(ratio * ratio, [2 / _LN2 / n for n in range(1, 15, 2)])
    edge = select(x.equals(0.0), -math.inf, x.call("sqrt"))
    return select((x > 0.0) & (x < math.inf), series + exponent.to_float(64), edge)


def _turns(radians: Value) -> Value:
    """The GPU reduces the angle in single precision, rounding towards zero, so large angles lose accuracy."""
    radians = select(abs(radians) < 2.0**-126, radians * 0.0, radians)
    turns = ((radians * c_float(1 / math.tau).value).as_bits() & (-1 << 29)).as_float()
    return select(abs(turns) < 0.5, turns, turns - turns.call("rint"))


def _sine_of_turns(turns: Value) -> Value:
    folded = select(abs(turns) > 0.25, turns.like(0.5).call("copysign", turns) - turns, turns)
    angle = folded * math.tau
    return angle * _polynomial(angle * angle, [(-1) ** n / math.factorial(2 * n + 1) for n in range(8)])


def _tanh(x: Value) -> Value:
    grown = _exp2(x * (2 / _LN2))
    return select(abs(x) < 2.0**-13, x, (grown - 1.0) / (grown + 1.0))


_FUNCTIONS: dict[str, Callable[[Value], Value]] = {
    "ex2": _exp2,
    "lg2": _log2,
    "sin": lambda x: _sine_of_turns(_turns(x)),
    "cos": lambda x: _sine_of_turns(0.25 - abs(_turns(x))),
    "tanh": _tanh,
    "rcp": lambda x: 1.0 / x,
    "sqrt": lambda x: x.call("sqrt"),
    "rsqrt": lambda x: 1.0 / x.call("sqrt"),
}


@form("ex2|lg2|sin|cos|rcp|sqrt|rsqrt approx {ftz}", "f32", "t = t", _LOOP, flops=1)
@form("tanh approx", f"f32|{HALVES}", "t = t", _LOOP, flops=1)
@form("ex2 approx", "f16|f16x2", "t = t", _LOOP, flops=1)
@form("ex2 approx ftz", "bf16|bf16x2", "t = t", _LOOP, flops=1)
@form("rsqrt approx", "f64", "t = t", _LOOP, flops=1)
def approximate(op: Operation, a: Value) -> Value:
    return compute(op, [a], lambda x: _FUNCTIONS[op.opcode](x.to(64)))


@form("rcp|rsqrt approx ftz", "f64", "t = t", _LOOP, flops=1)
def approximate_high_word(op: Operation, a: Value) -> Value:
    result = _FUNCTIONS[op.opcode](decode(a & _HIGH_WORD, F64, ftz=True))
    return select(result.is_nan(), F64.nan, flush(result.as_bits(), F64)) & _HIGH_WORD


@form("div approx|full {ftz}", "f32", "t = t t", _LOOP, flops=1)
def divide(op: Operation, *sources: Value) -> Value:
    """div.approx multiplies by a reciprocal, which is zero for divisors above 2**126."""
    if "full" in op:
        return compute(op, sources, Value.__truediv__)
    return compute(op, sources, lambda a, b: a / select(abs(b) > 2.0**126, b * math.inf, b))
