"""Arithmetic on LLVM values, as Python operators. The same code serves one lane or a vector."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cache, reduce

from llvmlite import ir

from grader.backends.emulator.native import LANES
from grader.backends.emulator.native.operations import intrinsic

_FLOATS = {32: ir.FloatType(), 64: ir.DoubleType()}

type Number = Value | int | float


def _operator(on_integers: str, on_floats: str = "", swap: bool = False) -> Callable[[Value, Number], Value]:
    def apply(self: Value, other: Number) -> Value:
        pair = self.raw, self.like(other).raw
        emit = getattr(self.builder, on_floats if self.is_float else on_integers)
        return self.wrap(emit(*(pair[::-1] if swap else pair)))

    return apply


def _comparison(symbol: str) -> Callable[[Value, Number], Value]:
    return lambda self, other: self.compare(symbol, other)


class Value:
    """Python numbers take the type of the value that they meet. Comparisons with NaN are false."""

    def __init__(self, builder: ir.IRBuilder, raw: ir.Value, signed: bool = False) -> None:
        self.builder = builder
        self.raw = raw
        self.signed = signed
        self.count: int = getattr(raw.type, "count", 0)
        element = raw.type.element if self.count else raw.type
        self.is_float = not isinstance(element, ir.IntType)
        self.width: int = (32 if element == _FLOATS[32] else 64) if self.is_float else element.width

    __add__ = __radd__ = _operator("add", "fadd")
    __sub__ = _operator("sub", "fsub")
    __rsub__ = _operator("sub", "fsub", swap=True)
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __truediv__ = _operator("", "fdiv")
    __rtruediv__ = _operator("", "fdiv", swap=True)
    __and__ = _operator("and_")
    __or__ = _operator("or_")
    __xor__ = _operator("xor")
    __lshift__ = _operator("shl")
    __rlshift__ = _operator("shl", swap=True)
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    equals = _comparison("==")
    differs = _comparison("!=")

    def __rshift__(self, other: Number) -> Value:
        shift = self.builder.ashr if self.signed else self.builder.lshr
        return self.wrap(shift(self.raw, self.like(other).raw))

    def __invert__(self) -> Value:
        return self ^ -1

    def __neg__(self) -> Value:
        return self.wrap(self.builder.fneg(self.raw)) if self.is_float else 0 - self

    def __abs__(self) -> Value:
        return self.call("fabs") if self.is_float else self.call("abs", flag=True)

    def __bool__(self) -> bool:
        raise TypeError("a value is known only when the kernel runs; use select")

    def compare(self, symbol: str, other: Number) -> Value:
        builder = self.builder
        integer = builder.icmp_signed if self.signed else builder.icmp_unsigned
        emit = builder.fcmp_ordered if self.is_float else integer
        return Value(builder, emit(symbol, self.raw, self.like(other).raw))

    def is_nan(self) -> Value:
        return Value(self.builder, self.builder.fcmp_unordered("uno", self.raw, self.raw))

    def bit(self, index: int) -> Value:
        return (self & (1 << index)).differs(0)

    def field(self, start: int, width: int, signed: bool = False) -> Value:
        return (self >> start if start else self).to(width).with_sign(signed)

    def min(self, other: Number) -> Value:
        if self.is_float:
            return select(self < other, self, other)
        return self.call("smin" if self.signed else "umin", other)

    def max(self, other: Number) -> Value:
        if self.is_float:
            return select(self > other, self, other)
        return self.call("smax" if self.signed else "umax", other)

    def wrap(self, raw: ir.Value) -> Value:
        return Value(self.builder, raw, self.signed)

    def like(self, number: Number) -> Value:
        if isinstance(number, Value):
            return number
        known = float(number).hex() if self.is_float else int(number) % (1 << self.width)
        return self.wrap(_constant(self.width, self.count, known))

    def with_sign(self, signed: bool) -> Value:
        return Value(self.builder, self.raw, signed)

    def to(self, width: int) -> Value:
        """The same number in another width."""
        if width == self.width:
            return self
        if self.is_float:
            return self._cast("fpext" if width > self.width else "fptrunc", _FLOATS[width])
        extend = "sext" if self.signed else "zext"
        return self._cast(extend if width > self.width else "trunc", ir.IntType(width))

    def to_float(self, width: int) -> Value:
        return self._cast("sitofp" if self.signed else "uitofp", _FLOATS[width])

    def to_integer(self, width: int, signed: bool = True) -> Value:
        """Undefined out of range, so the caller must select such results away."""
        return self._cast("fptosi" if signed else "fptoui", ir.IntType(width)).with_sign(signed)

    def as_float(self) -> Value:
        return self._cast("bitcast", _FLOATS[self.width])

    def as_bits(self) -> Value:
        return self._cast("bitcast", ir.IntType(self.width)).with_sign(False)

    def _cast(self, how: str, element: ir.Type) -> Value:
        return self.wrap(getattr(self.builder, how)(self.raw, shaped(element, self.count)))

    def call(self, name: str, *others: Number, flag: bool = False) -> Value:
        """`flag` adds the argument with which abs, ctlz and cttz are defined for every input."""
        arguments = [self.raw, *(self.like(other).raw for other in others), *[ir.IntType(1)(0)] * flag]
        return self.wrap(intrinsic(self.builder, f"{name}.{self._suffix}", self.raw.type, *arguments))

    def reduce(self, operation: str) -> Value:
        name = f"vector.reduce.{operation}.{self._suffix}"
        return self.wrap(intrinsic(self.builder, name, self.raw.type.element, self.raw))

    def spread(self, count: int = LANES) -> Value:
        """A scalar, in every lane."""
        empty = ir.VectorType(self.raw.type, count)(ir.Undefined)
        first = self.builder.insert_element(empty, self.raw, ir.IntType(32)(0))
        zeros = ir.VectorType(ir.IntType(32), count)([0] * count)
        return self.wrap(self.builder.shuffle_vector(first, empty, zeros))

    @property
    def _suffix(self) -> str:
        return f"v{self.count}" * bool(self.count) + f"{'f' if self.is_float else 'i'}{self.width}"


def select(condition: Value, chosen: Number, otherwise: Number) -> Value:
    model = chosen if isinstance(chosen, Value) else otherwise
    assert isinstance(model, Value)
    return model.wrap(model.builder.select(condition.raw, model.like(chosen).raw, model.like(otherwise).raw))


def join(parts: Sequence[Value]) -> Value:
    """Packs integers of one width, the first into the lowest bits."""
    width = parts[0].width
    wide = [part.with_sign(False).to(width * len(parts)) for part in parts]
    return reduce(operator.or_, (part << (i * width) if i else part for i, part in enumerate(wide)))


def split(value: Value, width: int) -> list[Value]:
    return [value.field(start, width, value.signed) for start in range(0, value.width, width)]


def shaped(element: ir.Type, count: int) -> ir.Type:
    return ir.VectorType(element, count) if count else element


@cache
def _constant(width: int, count: int, number: int | str) -> ir.Constant:
    """Floats come as hexadecimal text, because the cache would take -0.0 for 0.0."""
    scalar = _FLOATS[width](float.fromhex(number)) if isinstance(number, str) else ir.IntType(width)(number)
    constant = ir.FormattedConstant(scalar.type, f"splat ({scalar})") if count else scalar
    constant.type = shaped(scalar.type, count)  # Set afterwards, or llvmlite spells out every element.
    return constant
