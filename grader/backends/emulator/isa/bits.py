"""Moves, logic, shifts and bit fields."""

import operator
from functools import reduce

from grader.backends.emulator.isa.forms import BITS, INTEGERS, UNTYPED, Operation, Place, Shape, form
from grader.backends.emulator.isa.values import Value, join, select, split

LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}

# The selector that each mode of prmt stands for, by the low two bits of its third source.
_PERMUTE_MODES = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


def _move_shape(op: Operation) -> Shape | None:
    if op.flags:
        return [op.type] * int(op.flags[0][1]), [op.type] * int(op.flags[0][1])
    parts = op.destinations * op.sources
    if parts == 1:
        return [op.type], [op.type]
    if parts not in (2, 4) or (part := f"b{BITS[op.type] // parts}") not in BITS:
        return None
    return ([op.type], [part] * parts) if op.destinations == 1 else ([part] * parts, [op.type])


@form("mov {v2|v4|v8}", f"pred|b128|f16|f16x2|f32|f64|{UNTYPED}|{INTEGERS}", _move_shape)
def move(op: Operation, *sources: Value) -> list[Value]:
    if op.destinations == op.sources:
        return list(sources)
    return [join(sources)] if op.destinations == 1 else split(sources[0], sources[0].width // op.destinations)


@form("and|or|xor", f"pred|{UNTYPED}", "t = t t")
def logic(op: Operation, a: Value, b: Value) -> Value:
    result: Value = LOGIC[op.opcode](a, b)
    return result


@form("not", f"pred|{UNTYPED}", "t = t")
@form("cnot", UNTYPED, "t = t")
def invert(op: Operation, a: Value) -> Value:
    return ~a if op.opcode == "not" else a.equals(0).to(a.width)


@form("lop3", "b32", "t = t t t t", Place.VECTOR_LOOP)
def truth_table(op: Operation, a: Value, b: Value, c: Value, table: Value) -> Value:
    rows = [-((table >> row) & 1) for row in range(8)]
    for source in (c, b, a):
        rows = [low ^ (source & (low ^ high)) for low, high in zip(rows[::2], rows[1::2], strict=True)]
    return rows[0]


def _left(a: Value, amount: Value) -> Value:
    return select(amount < a.width, a << amount.to(a.width), 0)


def _right(a: Value, amount: Value) -> Value:
    if a.signed:
        return a >> amount.min(a.width - 1).to(a.width)
    return select(amount < a.width, a >> amount.to(a.width), 0)


def _low_bits(model: Value, count: Value) -> Value:
    return ~_left(model.like(-1), count)


@form("shl", UNTYPED, "t = t u32")
@form("shr", f"{UNTYPED}|{INTEGERS}", "t = t u32")
def shift(op: Operation, a: Value, amount: Value) -> Value:
    return (_left if op.opcode == "shl" else _right)(a, amount)


def _limited(op: Operation, amount: Value) -> Value:
    return amount.min(32) if "clamp" in op else amount & 31


@form("vshl|vshr clamp|wrap add", "u32 u32 u32", "t = t t t", Place.VECTOR_LOOP)
def shift_and_add(op: Operation, a: Value, amount: Value, c: Value) -> Value:
    return (_left if op.opcode == "vshl" else _right)(a, _limited(op, amount)) + c


@form("shf l|r clamp|wrap", "b32", "t = t t u32", Place.VECTOR_LOOP)
def funnel_shift(op: Operation, low: Value, high: Value, amount: Value) -> Value:
    both, amount = join([low, high]), _limited(op, amount).to(64)
    return (both << amount).field(32, 32) if "l" in op else (both >> amount).to(32)


@form("popc|clz", "b32|b64", "u32 = t", Place.SCALAR_LOOP)
def count_bits(op: Operation, a: Value) -> Value:
    return (a.call("ctpop") if op.opcode == "popc" else a.call("ctlz", flag=True)).to(32)


@form("brev", "b32|b64", "t = t", Place.VECTOR_LOOP)
def reverse(op: Operation, a: Value) -> Value:
    return a.call("bitreverse")


@form("bfind {shiftamt}", "u32|u64|s32|s64", "u32 = t", Place.SCALAR_LOOP)
def find_top_bit(op: Operation, a: Value) -> Value:
    if a.signed:
        a = select(a < 0, ~a, a)
    zeros = a.call("ctlz", flag=True).to(32)
    return select(a.equals(0), -1, zeros if "shiftamt" in op else a.width - 1 - zeros)


@form("fns", "b32", "t = t u32 s32", Place.SCALAR_LOOP)
def find_nth_bit(op: Operation, mask: Value, base: Value, offset: Value) -> Value:
    backwards = offset < 0
    start = select(backwards, 31 - base, base)
    ahead = select(backwards, mask.call("bitreverse"), mask) & ~_low_bits(mask, start)
    wanted = abs(offset).with_sign(False)
    position = base.like(0)
    for step in (16, 8, 4, 2, 1):
        passed = (ahead & _low_bits(mask, position + step)).call("ctpop")
        position = select(passed < wanted, position + step, position)
    found = select(ahead.call("ctpop") < wanted, -1, select(backwards, 31 - position, position))
    return select(offset.equals(0), select(_right(mask, base).bit(0), base, -1), found)


def _field_bounds(a: Value, start: Value, length: Value) -> tuple[Value, Value]:
    """PTX defines 0 to 255. Beyond that, the GPU wraps for 32 bits and not for 64."""
    return (start & 255, length & 255) if a.width == 32 else (start, length)


@form("bfe", "u32|u64|s32|s64", "t = t u32 u32", Place.VECTOR_LOOP)
def extract_field(op: Operation, a: Value, start: Value, length: Value) -> Value:
    start, length = _field_bounds(a, start, length)
    moved, kept = _right(a, start), _low_bits(a, length)
    if not a.signed:
        return moved & kept
    negative = _right(moved, length - 1).bit(0) & length.differs(0)
    return select(negative, moved | ~kept, moved & kept)


@form("bfi", "b32|b64", "t = t t u32 u32", Place.VECTOR_LOOP)
def insert_field(op: Operation, field: Value, into: Value, start: Value, length: Value) -> Value:
    start, length = _field_bounds(into, start, length)
    mask = _left(_low_bits(into, length), start)
    return (into & ~mask) | (_left(field, start) & mask)


@form("bmsk clamp|wrap", "b32", "t = t t", Place.VECTOR_LOOP)
def make_mask(op: Operation, start: Value, length: Value) -> Value:
    return _left(_low_bits(start, _limited(op, length)), _limited(op, start))


@form("szext clamp|wrap", "u32|s32", "t = t u32", Place.VECTOR_LOOP)
def extend(op: Operation, a: Value, length: Value) -> Value:
    return extract_field(op, a, length.like(0), _limited(op, length))


@form("prmt {f4e|b4e|rc8|ecl|ecr|rc16}", "b32", "t = t t t", Place.VECTOR_LOOP)
def permute(op: Operation, a: Value, b: Value, selector: Value) -> Value:
    if op.flags:
        row = selector & 3
        choices = enumerate(_PERMUTE_MODES[op.flags[0]])
        selector = reduce(lambda rest, choice: select(row.equals(choice[0]), choice[1], rest), choices, row)
    picked = []
    for nibble in (selector >> start for start in range(0, 16, 4)):
        byte = (select(nibble.bit(2), b, a) >> ((nibble & 3) << 3)) & 255
        picked.append(select(nibble.bit(3), (byte >> 7) * 255, byte).to(8))
    return join(picked)
