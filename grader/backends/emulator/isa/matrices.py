"""Tensor-core products. PTX leaves their rounding open; here sums are doubles, rounded once."""

from functools import cache

from llvmlite import ir

from grader.backends.emulator.isa.formats import F32, FORMATS, decode, encode
from grader.backends.emulator.isa.forms import Operation, Place, Shape, fits, form, operation_of
from grader.backends.emulator.isa.fragments import Fragment, dimensions, layout
from grader.backends.emulator.isa.helpers import Array, loop
from grader.backends.emulator.isa.values import Value
from grader.backends.emulator.native import LANES
from grader.backends.emulator.native.operations import I32
from grader.backends.emulator.ptx import Instruction

_WMMA_SHAPES = "m16n16k16|m8n32k16|m32n8k16"
TRANSFERS = [
    (f"load a|b {_WMMA_SHAPES}", "f16|bf16|s8|u8"),
    ("load a|b m16n16k8", "tf32"),
    ("load a|b m8n8k4", "f64"),
    *(
        (f"{direction} {shapes}", types)
        for direction in ("load c", "store d")
        for shapes, types in ((_WMMA_SHAPES, "f16|f32|s32"), ("m16n16k8", "f32"), ("m8n8k4", "f64"))
    ),
]
_TF32_BITS = -1 << (F32.fraction - FORMATS["tf32"].fraction)


def fragment(instruction: Instruction) -> Fragment | None:
    """The layout that a wmma.load or wmma.store moves, or None if it is not supported."""
    op = operation_of(instruction.opcode, instruction.modifiers)
    common = "sync {aligned} row|col {global|shared|shared::cta}"
    if op.opcode == "wmma" and any(fits(op, f"{common} {flags}", types) for flags, types in TRANSFERS):
        return layout(op, op.choice(("a", "b", "c", "d")), op.type)
    return None


@cache
def fragments_of(op: Operation) -> list[Fragment]:
    types = op.types if len(op.types) == 4 else (op.types[0], "f16", "f16", op.types[1])
    return [layout(op, matrix, type_name) for matrix, type_name in zip("dabc", types, strict=True)]


def _shape(op: Operation) -> Shape:
    d, a, b, c = ([f"b{part.register_bits}"] * part.registers for part in fragments_of(op))
    return d, a + b + c


def _flops(op: Operation) -> int:
    m, n, k = dimensions(op)
    return 0 if op.type == "s32" else 2 * m * n * k // LANES


def _offsets(builder: ir.IRBuilder, part: Fragment) -> ir.Value:
    """The row-major place of each element, in the order in which registers lie in memory."""
    run = part.register_bits // part.element_bits
    places = [
        row * part.columns + column
        for register in range(part.registers)
        for cells in part.cells
        for row, column in cells[register * run : (register + 1) * run]
    ]
    kind = ir.ArrayType(I32, len(places))
    table = ir.GlobalVariable(builder.module, kind, builder.module.get_unique_name("fragment"))
    table.linkage, table.global_constant = "internal", True
    table.initializer = ir.FormattedConstant(kind, f"[{', '.join(f'i32 {place}' for place in places)}]")
    return table


def _look_up(table: ir.Value, index: Value) -> Value:
    return index.wrap(index.builder.load(index.builder.gep(table, [I32(0), index.raw])))


def _as_double(bits: Value, type_name: str) -> Value:
    if type_name == "tf32":
        return (bits & _TF32_BITS).as_float().to(64)
    if type_name in FORMATS:
        return decode(bits, FORMATS[type_name]).to(64)
    return bits.with_sign(type_name[0] == "s").to_float(64)


def _from_double(op: Operation, x: Value) -> Value:
    if op.types[0] in FORMATS:
        return encode(x, FORMATS[op.types[0]], op)
    total = x.to_integer(64)
    return (total.max(-(1 << 31)).min((1 << 31) - 1) if "satfinite" in op else total).to(32)


def _unpack(part: Fragment, registers: Array, matrix: Array) -> None:
    table = _offsets(matrix.builder, part)
    with loop(matrix.builder, LANES * len(part.cells[0])) as index:
        bits = registers.load(index, element=ir.IntType(part.element_bits))
        matrix.store(_look_up(table, index), _as_double(bits, part.type))


def multiply(op: Operation, *sources: Value) -> list[Value]:
    builder = sources[0].builder
    result, *inputs = fragments_of(op)
    _, n, k = dimensions(op)
    held = [Array(builder, ir.IntType(part.register_bits), LANES * part.registers) for part in inputs]
    a, b, c = (Array(builder, ir.DoubleType(), part.rows * part.columns) for part in inputs)
    packed = Array(builder, ir.IntType(result.element_bits), result.rows * n)
    remaining = iter(sources)
    for part, registers, matrix in zip(inputs, held, (a, b, c), strict=True):
        for index in range(part.registers):
            registers.store(index * LANES, next(remaining))
        _unpack(part, registers, matrix)
    with loop(builder, result.rows) as row, loop(builder, k) as step:
        factor = a.load(row * k + step).spread(n)
        c.store(row * n, factor.call("fma", b.load(step * n, n), c.load(row * n, n)))
    table = _offsets(builder, result)
    with loop(builder, result.rows * n) as element:
        packed.store(element, _from_double(op, c.load(_look_up(table, element))))
    register = ir.IntType(result.register_bits)
    return [packed.load(index * LANES, LANES, register) for index in range(result.registers)]


_MMA = "mma sync aligned row col"
_WMMA = "wmma mma sync {aligned} row|col row|col"
for _syntax, _types in (
    (f"{_MMA} m16n8k8|m16n8k16", "f16|f32 f16 f16 f16|f32"),
    (f"{_MMA} m16n8k8|m16n8k16", "f32 bf16 bf16 f32"),
    (f"{_MMA} m16n8k4|m16n8k8", "f32 tf32 tf32 f32"),
    (f"{_MMA} m8n8k4|m16n8k4|m16n8k8|m16n8k16 {{rn}}", "f64 f64 f64 f64"),
    (f"{_MMA} m8n8k16|m16n8k16|m16n8k32 {{satfinite}}", "s32 s8|u8 s8|u8 s32"),
    (f"{_WMMA} {_WMMA_SHAPES}", "f16|f32 f16|f32"),
    (f"{_WMMA} {_WMMA_SHAPES}", "f32 bf16 bf16 f32"),
    (f"{_WMMA} {_WMMA_SHAPES} {{satfinite}}", "s32 s8|u8 s8|u8 s32"),
    (f"{_WMMA} m16n16k8", "f32 tf32 tf32 f32"),
    (f"{_WMMA} m8n8k4 {{rn}}", "f64 f64 f64 f64"),
):
    form(_syntax, _types, _shape, Place.WHOLE_WARP, _flops)(multiply)
