"""The LLVM IR for each operator and built-in function of a routine."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from llvmlite import ir

from grader.backends.emulator.native import language
from grader.backends.emulator.native.language import LANES, Lanes, Pointer, Reference, Words

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))
POINTER = ir.PointerType()
_FIRST_LANE = ir.VectorType(I32, LANES)([0] * LANES)
_ARITHMETIC = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.FloorDiv: "udiv",
    ast.Mod: "urem",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.LShift: "shl",
    ast.RShift: "ashr",
}


class Value(NamedTuple):
    """Integers and references are i64 alike: only `type` tells them apart."""

    raw: ir.Value
    type: Any = int


def vector(bits: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(bits), LANES)


def literal(kind: ir.Type, text: str) -> ir.Value:
    """A constant written out as text, which is several times quicker than a list of llvmlite's."""
    constant = ir.FormattedConstant(I64, text)
    constant.type = kind  # Given a vector type at once, llvmlite would take the text for one element.
    return constant


def constants(bits: int, values: list[int]) -> ir.Value:
    kind = ir.VectorType(ir.IntType(bits), len(values))
    return literal(kind, f"<{', '.join(f'i{bits} {value}' for value in values)}>")


def resize(builder: ir.IRBuilder, raw: ir.Value, bits: int, signed: bool = False) -> ir.Value:
    is_vector = isinstance(raw.type, ir.VectorType)
    old = (raw.type.element if is_vector else raw.type).width
    if old == bits:
        return raw
    convert = builder.trunc if bits < old else builder.sext if signed else builder.zext
    return convert(raw, vector(bits) if is_vector else ir.IntType(bits))


def spread(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    undefined = literal(vector(scalar.type.width), "poison")
    first = builder.insert_element(undefined, scalar, I32(0))
    return builder.shuffle_vector(first, undefined, _FIRST_LANE)


def mask_to_lanes(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    return builder.bitcast(resize(builder, mask, LANES), vector(1))


def lanes_to_mask(builder: ir.IRBuilder, predicates: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(predicates, I32), I64)


def byte_offset(builder: ir.IRBuilder, pointer: ir.Value, offset: ir.Value | int) -> ir.Value:
    return builder.gep(pointer, [I64(offset) if isinstance(offset, int) else offset], source_etype=I8)


def intrinsic(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    name = f"llvm.{name}"
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, arguments)


def call_address(builder: ir.IRBuilder, code: ir.Value, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(I64, [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(code, signature.as_pointer()), arguments)


def undefined(operator: ast.operator, left: Value, right: Value) -> str | None:
    """Why a constant operand rules the operation out. Other operands are the routine's to keep in range."""
    first, second = (it.raw.constant if type(it.raw) is ir.Constant else 1 for it in (left, right))
    if isinstance(operator, ast.FloorDiv | ast.Mod) and (left.type is Lanes or first < 0 or second <= 0):
        return "division and remainder are for ints that are not negative"
    bits = (left.raw.type.element if left.type is Lanes else left.raw.type).width
    if isinstance(operator, ast.LShift | ast.RShift) and not 0 <= second < bits:
        return f"a shift is by 0 to {bits - 1} bits"
    return None


def arithmetic(builder: ir.IRBuilder, operator: ast.operator, left: Value, right: Value) -> Value:
    if issubclass(left.type, Reference):
        return Value(builder.add(left.raw, builder.mul(right.raw, I64(left.type.SIZE))), left.type)
    operands = _alike(builder, left, right) if left.type is Lanes else (left.raw, right.raw)
    return Value(getattr(builder, _ARITHMETIC[type(operator)])(*operands), left.type)


def _alike(builder: ir.IRBuilder, left: Value, right: Value) -> tuple[ir.Value, ir.Value]:
    bits = left.raw.type.element.width
    if right.type is not Lanes:
        return left.raw, spread(builder, resize(builder, right.raw, bits))
    bits = max(bits, right.raw.type.element.width)
    return resize(builder, left.raw, bits, signed=True), resize(builder, right.raw, bits, signed=True)


def _compare(operator: str, builder: ir.IRBuilder, left: Value, right: Value) -> Value:
    return Value(lanes_to_mask(builder, builder.icmp_signed(operator, *_alike(builder, left, right))))


def _choose(operator: str, builder: ir.IRBuilder, left: Value, right: Value) -> Value:
    a, b = _alike(builder, left, right) if left.type is Lanes else (left.raw, right.raw)
    return Value(builder.select(builder.icmp_signed(operator, a, b), a, b), left.type)


def _blend(step: int, builder: ir.IRBuilder, own: Value, mask: Value, other: Value) -> Value:
    return Value(
        builder.select(mask_to_lanes(builder, mask.raw), *_alike(builder, own, other)[::step]), Lanes
    )


def _reduce(name: str, builder: ir.IRBuilder, values: Value) -> Value:
    element = values.raw.type.element
    result = intrinsic(builder, f"vector.reduce.{name}.v{LANES}{element}", element, values.raw)
    return Value(resize(builder, result, 64, signed=True))


def _gather(builder: ir.IRBuilder, base: Value, offsets: Value) -> Value:
    element = ir.IntType(8 * base.type.SIZE)
    start = builder.inttoptr(base.raw, POINTER)
    result = literal(vector(element.width), "poison")
    for lane in map(I32, range(LANES)):
        address = byte_offset(builder, start, builder.extract_element(offsets.raw, lane))
        result = builder.insert_element(result, builder.load(address, typ=element, align=1), lane)
    return Value(result, Lanes)


def _pick(builder: ir.IRBuilder, base: Value, group_offsets: Value, indices: Value) -> Value:
    """LLVM turns each group of eight into one load and one permutation."""
    group_type = ir.VectorType(ir.IntType(8 * base.type.SIZE), 8)
    start, offsets = (builder.inttoptr(value.raw, POINTER) for value in (base, group_offsets))
    result = literal(vector(8 * base.type.SIZE), "poison")
    for first in range(0, LANES, 8):
        offset = builder.load(byte_offset(builder, offsets, first // 2), typ=I32)
        group = builder.load(byte_offset(builder, start, offset), typ=group_type, align=1)
        for lane in map(I32, range(first, first + 8)):
            picked = builder.extract_element(group, builder.extract_element(indices.raw, lane))
            result = builder.insert_element(result, picked, lane)
    return Value(result, Lanes)


def _fill(builder: ir.IRBuilder, address: Value, value: Value, count: Value) -> None:
    target = builder.inttoptr(address.raw, POINTER)
    intrinsic(builder, "memset.p0.i64", ir.VoidType(), target, builder.trunc(value.raw, I8), count.raw, I1(0))


def _copy(builder: ir.IRBuilder, target: Value, source: Value, count: Value) -> None:
    pointers = (builder.inttoptr(value.raw, POINTER) for value in (target, source))
    intrinsic(builder, "memcpy.p0.p0.i64", ir.VoidType(), *pointers, count.raw, I1(0))


def lowest(builder: ir.IRBuilder, mask: Value) -> Value:
    return Value(intrinsic(builder, "cttz.i64", I64, mask.raw, I1(0)))


def _count_ones(builder: ir.IRBuilder, mask: Value) -> Value:
    return Value(intrinsic(builder, "ctpop.i64", I64, mask.raw))


def _widen(builder: ir.IRBuilder, values: Value) -> Value:
    return Value(resize(builder, values.raw, 64, signed=True), Lanes)


def _invoke(builder: ir.IRBuilder, *values: Value) -> Value:
    return Value(call_address(builder, *(value.raw for value in values)))


Takes = Sequence[tuple[type, ...]]


class Builtin(NamedTuple):
    emit: Callable[..., Value | None]
    takes: Takes
    """The types that each argument may have. A method's first is its owner."""
    more: tuple[type, ...] = ()
    """Those of any further arguments."""


_INT, _LANES, _EITHER = (int,), (Lanes,), (Lanes, int)
METHODS = {
    "equal": Builtin(partial(_compare, "=="), [_LANES, _EITHER]),
    "less": Builtin(partial(_compare, "<"), [_LANES, _EITHER]),
    "at_least": Builtin(partial(_choose, ">"), [_LANES, _EITHER]),
    "keep": Builtin(partial(_blend, 1), [_LANES, _INT, _EITHER]),
    "replace": Builtin(partial(_blend, -1), [_LANES, _INT, _EITHER]),
    "min": Builtin(partial(_reduce, "smin"), [_LANES]),
    "max": Builtin(partial(_reduce, "smax"), [_LANES]),
    "sum": Builtin(partial(_reduce, "add"), [_LANES]),
    "union": Builtin(partial(_reduce, "or"), [_LANES]),
    "widen": Builtin(_widen, [_LANES]),
    "gather": Builtin(_gather, [(Pointer,), _LANES]),
    "pick": Builtin(_pick, [(Pointer,), (Words,), _LANES]),
}
FUNCTIONS: dict[Any, Builtin] = {
    min: Builtin(partial(_choose, "<"), [_INT, _INT]),
    max: Builtin(partial(_choose, ">"), [_INT, _INT]),
    language.lowest: Builtin(lowest, [_INT]),
    language.count_ones: Builtin(_count_ones, [_INT]),
    language.lane_numbers: Builtin(lambda builder: Value(constants(32, list(range(LANES))), Lanes), []),
    language.invoke: Builtin(_invoke, [_INT], more=(int, Reference)),
    language.fill_bytes: Builtin(_fill, [_INT, _INT, _INT]),
    language.copy_bytes: Builtin(_copy, [_INT, _INT, _INT]),
}
