"""Floating-point arithmetic that PTX defines exactly."""

from collections.abc import Callable

from grader.backends.emulator.isa.formats import (
    F64,
    FORMATS,
    compute,
    decode,
    each_half,
    flush,
    is_nan,
    keep_payload,
)
from grader.backends.emulator.isa.forms import HALVES, Operation, Place, form
from grader.backends.emulator.isa.values import Value, select

_ROUNDING = "rn|rz|rm|rp"
_LOOP = Place.VECTOR_LOOP

_ARITHMETIC: dict[str, Callable[..., Value]] = {
    "add": Value.__add__,
    "sub": Value.__sub__,
    "mul": Value.__mul__,
    "div": Value.__truediv__,
    "fma": lambda a, b, c: a.call("fma", b, c),
    "mad": lambda a, b, c: a.call("fma", b, c),
    "rcp": lambda a: 1.0 / a,
    "sqrt": lambda a: a.call("sqrt"),
}


@form(f"add|sub|mul {{{_ROUNDING}}} {{ftz}} {{sat}}", "f32", "t = t t", _LOOP, flops=1)
@form(f"add|sub|mul {{{_ROUNDING}}}", "f64", "t = t t", _LOOP, flops=1)
@form("add|sub|mul {rn} {ftz} {sat}", "f16|f16x2", "t = t t", _LOOP, flops=1)
@form("add|sub|mul {rn}", "bf16|bf16x2", "t = t t", _LOOP, flops=1)
@form(f"fma|mad {_ROUNDING} {{ftz}} {{sat}}", "f32", "t = t t t", _LOOP, flops=2)
@form(f"fma|mad {_ROUNDING}", "f64", "t = t t t", _LOOP, flops=2)
@form(f"div {_ROUNDING} {{ftz}}", "f32", "t = t t", _LOOP, flops=1)
@form(f"div {_ROUNDING}", "f64", "t = t t", _LOOP, flops=1)
@form(f"rcp|sqrt {_ROUNDING} {{ftz}}", "f32", "t = t", _LOOP, flops=1)
@form(f"rcp|sqrt {_ROUNDING}", "f64", "t = t", _LOOP, flops=1)
@form("add|sub|mul {rn}", "f32", "t = t t", flops=1)
@form("fma|mad rn", "f32", "t = t t t", flops=2)
def arithmetic(op: Operation, *sources: Value) -> Value:
    return compute(op, sources, _ARITHMETIC[op.opcode])


@form("fma rn {ftz} {sat|relu}", "f16|f16x2", "t = t t t", _LOOP, flops=2)
@form("fma rn {relu}", "bf16|bf16x2", "t = t t t", _LOOP, flops=2)
def narrow_multiply_add(op: Operation, *sources: Value) -> Value:
    return compute(op, sources, lambda a, b, c: _sum_rounded_to_odd(a * b, c))


def _sum_rounded_to_odd(a: Value, b: Value) -> Value:
    """An inexact sum gets an odd last bit, so that rounding it again is as good as rounding once."""
    total = a + b
    share = total - a
    error = (a - (total - share)) + (b - share)
    bits = total.as_bits()
    overshot = ((error < 0.0) ^ (total < 0.0)).to(64)
    return select(error.differs(0.0), (bits - overshot) | 1, bits).as_float()


@form("abs|neg {ftz}", "f32|f16|f16x2", "t = t", _LOOP)
@form("abs|neg", "f64|bf16|bf16x2", "t = t", _LOOP)
def change_sign(op: Operation, a: Value) -> Value:
    return compute(op, [a], Value.__abs__ if op.opcode == "abs" else Value.__neg__)


@form("copysign", "f32|f64", "t = t t")
def copy_sign(op: Operation, sign: Value, magnitude: Value) -> Value:
    bit = FORMATS[op.type].sign
    return (sign & bit) | (magnitude & (bit - 1))


@form("min|max {ftz} {NaN} {xorsign} {abs}", f"f32|{HALVES}", "t = t t", _LOOP)
@form("min|max", "f64", "t = t t", _LOOP)
def extreme(op: Operation, *sources: Value) -> Value:
    layout = FORMATS[op.type]

    def on_bits(a: Value, b: Value) -> Value:
        if "ftz" in op:
            a, b = flush(a, layout), flush(b, layout)
        sign = (a ^ b) & layout.sign
        if "abs" in op:
            a, b = a & (layout.sign - 1), b & (layout.sign - 1)
        a_nan, b_nan = is_nan(a, layout), is_nan(b, layout)
        a_wins = _order(a).compare("<" if op.opcode == "min" else ">", _order(b))
        result = select(b_nan | (a_wins & ~a_nan), a, b)
        nan = keep_payload(a, [b, a]) if layout is F64 else layout.nan
        return select(
            a_nan | b_nan if "NaN" in op else a_nan & b_nan, nan, result | sign if "xorsign" in op else result
        )

    return each_half(op.type, sources, on_bits)


def _order(bits: Value) -> Value:
    """An integer that sorts as the number does, with -0 below +0."""
    signed = bits.with_sign(True)
    return signed ^ ((signed >> (bits.width - 1)).with_sign(False) >> 1)


_CLASSES: dict[str, Callable[[Value, float], Value]] = {
    "finite": lambda size, smallest: size < float("inf"),
    "infinite": lambda size, smallest: size.equals(float("inf")),
    "number": lambda size, smallest: ~size.is_nan(),
    "notanumber": lambda size, smallest: size.is_nan(),
    "normal": lambda size, smallest: ((size >= smallest) & (size < float("inf"))) | size.equals(0.0),
    "subnormal": lambda size, smallest: (size < smallest) & (size > 0.0),
}


@form(f"testp {'|'.join(_CLASSES)}", "f32|f64", "pred = t", _LOOP)
def classify(op: Operation, a: Value) -> Value:
    layout = FORMATS[op.type]
    return _CLASSES[op.flags[0]](abs(decode(a, layout)), 2.0 ** (1 - layout.bias))
