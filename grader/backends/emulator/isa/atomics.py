"""What atom and red make of the value in memory."""

import operator
from collections.abc import Callable

from llvmlite import ir

from grader.backends.emulator.isa import floats
from grader.backends.emulator.isa.formats import FORMATS
from grader.backends.emulator.isa.forms import BITS, HALVES, Operation, fits, operation_of
from grader.backends.emulator.isa.values import Value, select
from grader.backends.emulator.ptx import Instruction

_COMMON = (
    "{relaxed|acquire|release|acq_rel} {cta|cluster|gpu|sys} {global|shared|shared::cta} {L2::cache_hint}"
)
ATOMIC_FORMS = (
    ("and|or|xor", "b32|b64"),
    ("exch", "b32|b64|b128"),
    ("cas", "b16|b32|b64|b128"),
    ("inc|dec", "u32"),
    ("add|min|max", "u32|s32|u64|s64"),
    ("add", "f64"),
    ("add {v2|v4}", "f32"),
    ("add|min|max noftz {v2|v4|v8}", HALVES),
)
_ON_INTEGERS: dict[str, Callable[..., Value]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "add": operator.add,
    "min": Value.min,
    "max": Value.max,
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: select(old.equals(expected), new, old),
    "inc": lambda old, limit: select(old >= limit, 0, old + 1),
    "dec": lambda old, limit: select(old.equals(0) | (old > limit), limit, old - 1),
}


def atomic_bits(instruction: Instruction) -> int | None:
    """The width of one element, or None if this atom or red is not supported."""
    op = operation_of(instruction.opcode, instruction.modifiers)
    return (
        BITS[op.type] if any(fits(op, f"{_COMMON} {flags}", types) for flags, types in ATOMIC_FORMS) else None
    )


def combine(
    builder: ir.IRBuilder, instruction: Instruction, old: ir.Value, operands: list[ir.Value]
) -> ir.Value:
    """The new value of one element. Takes scalars or vectors."""
    op = operation_of(instruction.opcode, instruction.modifiers)
    name = op.choice(_ON_INTEGERS)
    values = [Value(builder, raw, op.type[0] == "s") for raw in (old, *operands)]
    if op.type not in FORMATS:
        return _ON_INTEGERS[name](*values).raw
    # The adder in front of global memory flushes subnormal floats; shared memory keeps them.
    flushes = op.type == "f32" and not op.choice(("shared", "shared::cta"))
    plain = Operation(name, op.types, ("ftz",) * flushes, 1, 2)
    return (floats.arithmetic if name == "add" else floats.extreme)(plain, *values).raw
