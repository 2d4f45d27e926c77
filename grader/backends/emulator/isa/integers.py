"""Integer arithmetic."""

from functools import reduce

from grader.backends.emulator.isa.forms import INTEGERS, SIGNED, Operation, Place, form
from grader.backends.emulator.isa.values import Value, join, select, split

_NARROW = "u16|s16|u32|s32"
_WORDS = "u32|s32|u64|s64"


@form("add|sub", INTEGERS, "t = t t")
@form("add|sub sat", "s32", "t = t t", Place.VECTOR_LOOP)
def add(op: Operation, a: Value, b: Value) -> Value:
    if "sat" in op:
        return a.call(f"s{op.opcode}.sat", b)
    return a + b if op.opcode == "add" else a - b


def _product(op: Operation, a: Value, b: Value) -> Value:
    if "lo" in op:
        return a * b
    wide = a.to(2 * a.width) * b.to(2 * a.width)
    return wide if "wide" in op else wide.field(a.width, a.width, a.signed)


def _product_of_24_bits(op: Operation, a: Value, b: Value) -> Value:
    a, b = (((factor << 8) >> 8).to(64) for factor in (a, b))
    return (a * b).field(16 if "hi" in op else 0, 32, a.signed)


@form("mul lo", INTEGERS, "t = t t")
@form("mul wide", _NARROW, "w = t t")
@form("mul hi", _NARROW, "t = t t", Place.VECTOR_LOOP)
@form("mul hi", "u64|s64", "t = t t", Place.SCALAR_LOOP)
@form("mul24 lo|hi", "u32|s32", "t = t t", Place.VECTOR_LOOP)
def multiply(op: Operation, a: Value, b: Value) -> Value:
    return (_product_of_24_bits if op.opcode.endswith("24") else _product)(op, a, b)


@form("mad lo", INTEGERS, "t = t t t")
@form("mad wide", _NARROW, "w = t t w")
@form("mad hi", INTEGERS, "t = t t t", Place.SCALAR_LOOP)
@form("mad24 lo|hi", "u32|s32", "t = t t t", Place.VECTOR_LOOP)
@form("mad|mad24 hi sat", "s32", "t = t t t", Place.VECTOR_LOOP)
def multiply_add(op: Operation, a: Value, b: Value, c: Value) -> Value:
    product = multiply(op, a, b)
    return product.call("sadd.sat", c) if "sat" in op else product + c


@form("add|sub cc", _WORDS, "t pred = t t", Place.VECTOR_LOOP)
@form("addc|subc cc", _WORDS, "t pred = t t pred", Place.VECTOR_LOOP)
@form("addc|subc", _WORDS, "t = t t pred", Place.VECTOR_LOOP)
def add_with_carry(op: Operation, a: Value, b: Value, carry: Value | None = None) -> list[Value]:
    """The hardware subtracts by adding the complement, so after a subtraction the flag means "no borrow"."""
    subtracts = op.opcode.startswith("sub")
    a = a.with_sign(False)
    partial = a + (~b if subtracts else b)
    total = partial + (int(subtracts) if carry is None else carry.to(a.width))
    return [total, (partial < a) | (total < partial)]


@form("mad lo|hi cc", _WORDS, "t pred = t t t", Place.SCALAR_LOOP)
@form("madc lo|hi cc", _WORDS, "t pred = t t t pred", Place.SCALAR_LOOP)
@form("madc lo|hi", _WORDS, "t = t t t pred", Place.SCALAR_LOOP)
def multiply_add_with_carry(
    op: Operation, a: Value, b: Value, c: Value, carry: Value | None = None
) -> list[Value]:
    return add_with_carry(op, _product(op, a, b), c, carry)


@form("div|rem", _NARROW, "t = t t", Place.VECTOR_LOOP)
@form("div|rem", "u64|s64", "t = t t", Place.SCALAR_LOOP)
def divide(op: Operation, a: Value, b: Value) -> Value:
    """PTX leaves division by zero open; the GPU gives all ones."""
    by_zero = b.equals(0)
    negates = b.equals(-1) if a.signed else by_zero
    divisor = select(by_zero | negates, 1, b)
    if a.width == 64:
        quotient = a.wrap((a.builder.sdiv if a.signed else a.builder.udiv)(a.raw, divisor.raw))
    else:
        # Exact for 32 bits, and CPUs divide doubles several at a time.
        quotient = (a.to_float(64) / divisor.to_float(64)).to_integer(32, a.signed).to(a.width)
    quotient = select(negates, -a, quotient)
    return select(by_zero, -1, quotient if op.opcode == "div" else a - quotient * b)


@form("abs|neg", SIGNED, "t = t")
def change_sign(op: Operation, a: Value) -> Value:
    return abs(a) if op.opcode == "abs" else -a


@form("min|max", INTEGERS, "t = t t")
@form("min|max relu", "s32", "t = t t")
def extreme(op: Operation, a: Value, b: Value) -> Value:
    result = a.min(b) if op.opcode == "min" else a.max(b)
    return result.max(0) if "relu" in op else result


@form("add|min|max", "u16x2|s16x2", "t = t t", Place.VECTOR_LOOP)
@form("min|max relu", "s16x2", "t = t t", Place.VECTOR_LOOP)
def on_pairs(op: Operation, a: Value, b: Value) -> Value:
    apply = add if op.opcode == "add" else extreme
    return join([apply(op, x, y) for x, y in zip(split(a, 16), split(b, 16), strict=True)])


@form("sad", INTEGERS, "t = t t t", Place.VECTOR_LOOP)
def add_distance(op: Operation, a: Value, b: Value, c: Value) -> Value:
    return a.max(b) - a.min(b) + c


@form("dp4a", "u32|s32 u32|s32", "d = d t d", Place.VECTOR_LOOP)
@form("dp2a lo|hi", "u32|s32 u32|s32", "d = d t d", Place.VECTOR_LOOP)
def dot_product(op: Operation, a: Value, b: Value, c: Value) -> Value:
    left = split(a, 8 if op.opcode == "dp4a" else 16)
    right = split(b, 8)[2 if "hi" in op else 0 :]
    return reduce(Value.__add__, (x.to(32) * y.to(32) for x, y in zip(left, right, strict=False)), c)


@form("vadd add", "u32 u32 u32", "t = t t t")
def add_three(op: Operation, a: Value, b: Value, c: Value) -> Value:
    return a + b + c


@form("vabsdiff4 {add}", "u32 u32|s32 u32|s32", "d = d d d", Place.VECTOR_LOOP)
def byte_distances(op: Operation, a: Value, b: Value, c: Value) -> Value:
    left, right = (split(x.with_sign(kind == "s32"), 8) for x, kind in zip((a, b), op.types[1:], strict=True))
    distances = [abs(x.to(32) - y.to(32)) for x, y in zip(left, right, strict=True)]
    return reduce(Value.__add__, distances, c) if "add" in op else join([d.to(8) for d in distances])
