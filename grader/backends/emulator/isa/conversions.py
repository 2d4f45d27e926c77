"""cvt."""

from grader.backends.emulator.isa.formats import (
    F32,
    F64,
    FORMATS,
    QUIET,
    TO_INTEGRAL,
    decode,
    each_half,
    encode,
    flush,
    is_nan,
    keep_payload,
    narrow,
)
from grader.backends.emulator.isa.forms import BITS, INTEGERS, Operation, Place, form
from grader.backends.emulator.isa.values import Value, join, select

_INTEGERS = f"u8|s8|{INTEGERS}"
_FLOATS = "f16|bf16|f32|f64"
_INTEGRAL = ("rni", "rzi", "rmi", "rpi")
_FP8 = "e4m3x2|e5m2x2"
_LOOP = Place.VECTOR_LOOP


def _range(type_name: str) -> tuple[int, int]:
    bits = BITS[type_name]
    return (-(1 << (bits - 1)), (1 << (bits - 1)) - 1) if type_name[0] == "s" else (0, (1 << bits) - 1)


def _saturate(a: Value, source: str, target: str) -> Value:
    (least, most), (low, high) = _range(source), _range(target)
    return a.max(max(least, low)).min(min(most, high))


def _source(op: Operation, bits: Value) -> Value:
    layout = FORMATS[op.type]
    x = decode(bits, layout, "ftz" in op and layout is F32 and op.types[0] != "f16")
    rounding = op.choice(_INTEGRAL)
    return x.call(TO_INTEGRAL[rounding[:2]]) if rounding else x


def _result(op: Operation, x: Value) -> Value:
    """Rounding to f32 and f64 is the CPU's, in the mode that the helper function has set."""
    layout = FORMATS[op.types[0]]
    bits = encode(x.to(64) if layout.width < 32 else x, layout, op, op.choice(TO_INTEGRAL, "rn"))
    return flush(bits, layout) if "ftz" in op and layout is F32 else bits


@form("cvt {sat}", f"{_INTEGERS} {_INTEGERS}", "d = t")
def integer_to_integer(op: Operation, a: Value) -> Value:
    return (_saturate(a, op.type, op.types[0]) if "sat" in op else a).to(BITS[op.types[0]])


@form("cvt rn|rz|rm|rp {ftz} {sat}", f"{_FLOATS} {_INTEGERS}", "d = t", _LOOP)
def integer_to_float(op: Operation, a: Value) -> Value:
    width = BITS[op.types[0]]
    if width < 32 and a.width == 64:
        # Bits that a double cannot hold are gathered into one, so that only the last step rounds.
        size = (abs(a) if a.signed else a).with_sign(False)
        a = select((size >= 1 << 53) & (a & 0x7FF).differs(0), (a & ~0x7FF) | 0x800, a)
    return _result(op, a.to_float(32 if width == 32 else 64))


@form(f"cvt {'|'.join(_INTEGRAL)} {{ftz}} {{sat}}", f"{_INTEGERS} {_FLOATS}", "d = t", _LOOP)
def float_to_integer(op: Operation, a: Value) -> Value:
    x, width = _source(op, a), BITS[op.types[0]]
    low, high = _range(op.types[0])
    inside = x.max(float(low)).to_integer(max(width, 32), signed=low < 0).to(width)
    for_nan = 1 << (width - 1) if 64 in (width, a.width) else 0
    return select(x.is_nan(), for_nan, select(x >= float(high + 1), high, inside))


@form("cvt {rn|rz|rm|rp|rni|rzi|rmi|rpi} {ftz} {sat}", f"{_FLOATS} {_FLOATS}", "d = t", _LOOP)
@form("cvt rn|rz {relu} {satfinite}", "f16|bf16 f32", "d = t", _LOOP)
def float_to_float(op: Operation, a: Value) -> Value:
    source, target = FORMATS[op.type], FORMATS[op.types[0]]
    if source is target and source.width >= 32 and not op.flags:
        return a
    if op.types == ("f32", "bf16") and "ftz" not in op:
        return a.to(32) << 16
    if source is F32 and "ftz" in op:
        a = select(is_nan(a, F32), F32.nan, a)
    x = _source(op, a)
    result = _result(op, x)
    if "sat" in op or F64 not in (source, target):
        return result
    if source is target:
        return keep_payload(result, [a])
    sign = (a >> (source.width - 1)).to(64) << (target.width - 1)
    payload = ((a.to(64) << (F64.fraction - source.fraction)) | QUIET) & (2 * QUIET - 1)
    nan = sign | target.beyond_finite | (payload >> (F64.fraction - target.fraction))
    return select(x.is_nan(), nan.to(target.width), result)


@form("cvt rn|rz {relu} {satfinite}", "f16x2|bf16x2 f32", "d = t t", _LOOP)
@form("cvt rn satfinite {relu}", f"{_FP8} f32", "d = t t", _LOOP)
def floats_to_pair(op: Operation, high: Value, low: Value) -> Value:
    return join([_result(op, _source(op, half)) for half in (low, high)])


@form("cvt rn satfinite {relu}", f"{_FP8} f16x2", "d = t", _LOOP)
@form("cvt rn {relu}", f"f16x2 {_FP8}", "d = t", _LOOP)
def pair_to_pair(op: Operation, a: Value) -> Value:
    return each_half(op.type, [a], lambda half: _result(op, _source(op, half)))


@form("cvt rna|rn|rz {relu} {satfinite}", "tf32 f32", "d = t", _LOOP)
def float_to_tf32(op: Operation, a: Value) -> Value:
    x, layout = a.as_float().to(64), FORMATS["tf32"]
    x = select(x <= 0.0, 0.0, x) if "relu" in op else x
    dropped = 32 - layout.width
    result = narrow(x, layout, op.choice(TO_INTEGRAL), "satfinite" in op)
    if "rna" in op:
        # The GPU does this one with integers, so a NaN is only cut short.
        result = select(x.is_nan(), (a >> dropped) - int("satfinite" in op), result)
    return result << dropped


@form("cvt pack sat", "u16|s16 s32", "u32 = s32 s32", _LOOP)
@form("cvt pack sat", "u8|s8 s32 b32", "u32 = s32 s32 b32", _LOOP)
def pack(op: Operation, high: Value, low: Value, rest: Value | None = None) -> Value:
    target = op.types[0]
    pair = join([_saturate(half, "s32", target).to(BITS[target]) for half in (low, high)])
    return pair if rest is None else join([pair, rest.to(16)])
