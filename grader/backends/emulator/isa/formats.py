"""Floating-point formats. Those that CPUs lack are computed as doubles and rounded here."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from grader.backends.emulator.isa.forms import Operation
from grader.backends.emulator.isa.values import Value, join, select, split

TO_INTEGRAL = {"rn": "rint", "rna": "round", "rz": "trunc", "rm": "floor", "rp": "ceil"}


class Format(Struct, frozen=True):
    exponent: int
    fraction: int
    has_infinity: bool = True

    @property
    def width(self) -> int:
        return 1 + self.exponent + self.fraction

    @property
    def bias(self) -> int:
        return (1 << (self.exponent - 1)) - 1

    @property
    def sign(self) -> int:
        return 1 << (self.width - 1)

    @property
    def nan(self) -> int:
        """The one NaN that the GPU makes, in every format but f64."""
        return self.sign - 1

    @property
    def beyond_finite(self) -> int:
        return ((1 << self.exponent) - 1) << self.fraction if self.has_infinity else self.nan

    @property
    def one(self) -> int:
        return self.bias << self.fraction


_SINGLES = {
    "f64": Format(11, 52),
    "f32": Format(8, 23),
    "tf32": Format(8, 10),
    "f16": Format(5, 10),
    "bf16": Format(8, 7),
    "e5m2": Format(5, 2),
    "e4m3": Format(4, 3, has_infinity=False),
}
FORMATS = _SINGLES | {f"{name}x2": layout for name, layout in _SINGLES.items()}
F32, F64 = FORMATS["f32"], FORMATS["f64"]
QUIET = 1 << 51
DEFAULT_NAN = 0xFFF8 << 48


def is_nan(bits: Value, layout: Format) -> Value:
    return (bits & (layout.sign - 1)) > layout.beyond_finite - (not layout.has_infinity)


def flush(bits: Value, layout: Format) -> Value:
    return select((bits & layout.beyond_finite).equals(0), bits & layout.sign, bits)


def power_of_two(exponent: Value) -> Value:
    """A double, for an exponent from -1022 to 1023."""
    return ((exponent + F64.bias).to(64) << F64.fraction).as_float()


def decode(bits: Value, layout: Format, ftz: bool = False) -> Value:
    """A float for f32, and a double for all the others."""
    if ftz:
        bits = flush(bits, layout)
    if layout.width >= 32:
        return bits.as_float()
    magnitude = bits.to(32) & (layout.sign - 1)
    aligned = magnitude << (F32.fraction - layout.fraction)
    finite = (aligned.as_float() * 2.0 ** (F32.bias - layout.bias)).as_bits()
    single = select(magnitude >= layout.beyond_finite, aligned | F32.beyond_finite, finite)
    return (single | ((bits.to(32) & layout.sign) << (32 - layout.width))).as_float().to(64)


def narrow(x: Value, layout: Format, rounding: str = "rn", finite: bool = False) -> Value:
    """Rounds a double to a narrow format. The bits are returned in 32."""
    lowest = 1 - layout.bias
    top = x.as_bits().field(32, 32, signed=True)
    exponent = (((top >> 20) & 0x7FF) - F64.bias).max(lowest).min(layout.bias + 2)
    units = abs((x * power_of_two(layout.fraction - exponent)).call(TO_INTEGRAL[rounding]))
    magnitude = ((exponent - lowest) << layout.fraction) + units.min(2 << layout.fraction).to_integer(32)
    negative = top < 0
    limit = magnitude.like(layout.beyond_finite - finite)
    if rounding in ("rz", "rm", "rp") and not finite:
        outwards = {"rz": negative.like(0), "rm": negative, "rp": ~negative}[rounding]
        limit = select(outwards | abs(x).equals(float("inf")), limit, limit - 1)
    bits = magnitude.min(limit) | (negative.to(32) << (layout.width - 1))
    return select(x.is_nan(), layout.nan, bits).with_sign(False)


def encode(x: Value, layout: Format, op: Operation, rounding: str = "rn") -> Value:
    """The bits of a result, after the instruction's .sat, .relu, .satfinite and .ftz."""
    if "sat" in op:
        x = x.max(0.0).min(1.0)
    if "relu" in op:
        x = select(x <= 0.0, 0.0, x)
    if layout.width < 32:
        return narrow(x, layout, rounding, "satfinite" in op).to(layout.width)
    x = x.to(layout.width)
    return select(x.is_nan(), DEFAULT_NAN if layout is F64 else layout.nan, x.as_bits())


def keep_payload(result: Value, sources: Sequence[Value]) -> Value:
    """Doubles pass on the first NaN among their sources."""
    for source in reversed(sources):
        result = select(source.as_float().is_nan(), source | QUIET, result)
    return result


def each_half(type_name: str, sources: Sequence[Value], apply: Callable[..., Value]) -> Value:
    """Applies a function of bits to both halves of a pair type, or to the whole of any other."""
    if not type_name.endswith("x2"):
        return apply(*sources)
    halves = zip(*(split(source, source.width // 2) for source in sources), strict=True)
    return join([apply(*half) for half in halves])


def compute(op: Operation, sources: Sequence[Value], apply: Callable[..., Value]) -> Value:
    """Applies a function of numbers to sources and a result of the instruction's type."""
    layout, ftz = FORMATS[op.type], "ftz" in op

    def on_bits(*bits: Value) -> Value:
        numbers = [decode(source, layout, ftz) for source in bits]
        x = apply(*numbers)
        result = encode(x, layout, op)
        if layout is F64:
            return keep_payload(result, bits if op.opcode == "div" else [*bits[1::-1], *bits[2:]])
        if not ftz:
            return result
        # The GPU flushes what is still tiny once rounded to full precision, which doubling makes room for.
        x = x if x.width == 64 else apply(*(number.to(64) for number in numbers))
        doubled = narrow(x * 2.0, layout) if layout.width < 32 else (x * 2.0).to(32).as_bits()
        tiny = (doubled & (layout.sign - 1)) < 2 << layout.fraction
        return select(tiny, result & layout.sign, result)

    return each_half(op.type, sources, on_bits)
