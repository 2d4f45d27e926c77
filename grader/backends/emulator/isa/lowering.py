"""From an instruction to its row of the table, and from the row to LLVM IR."""

from collections.abc import Sequence
from functools import partial

from llvmlite import ir
from msgspec import Struct

from grader.backends.emulator.isa import (  # noqa: F401  Importing them fills the table.
    approximations,
    bits,
    comparisons,
    conversions,
    floats,
    integers,
    matrices,
    warps,
)
from grader.backends.emulator.isa.forms import BITS, Match, Place, find
from grader.backends.emulator.isa.helpers import Lanes, call_helper, over_lanes
from grader.backends.emulator.isa.values import Value
from grader.backends.emulator.ptx import Immediate, Instruction, Operand, Register, Sink

_VECTOR_LANES = 8
_COUNTERS = {"f64": "double_flops", "f32": "float_flops", "tf32": "float_flops"}


class Signature(Struct, frozen=True):
    """The bits of each flattened operand."""

    sources: tuple[int, ...]
    destinations: tuple[int, ...]
    signed: bool
    """Whether a result fills a wider register with its sign."""


def signature(instruction: Instruction) -> Signature | None:
    """None unless the opcode, every modifier and the number of operands are implemented."""
    match = _find(instruction)
    if match is None or not all(isinstance(result, Register | Sink) for result in instruction.destinations):
        return None
    return Signature(_widths(match.sources), _widths(match.destinations), match.destinations[0][0] == "s")


def flops(instruction: Instruction) -> tuple[str, int] | None:
    """The field of `Counts` that the instruction adds to, and how much for each thread."""
    match = _find(instruction)
    if match is None:
        return None
    op, count = match.operation, match.form.flops
    if callable(count):
        count, precision = count(op), op.types[1] if len(op.types) == 4 else "f16"
    elif count:
        count, precision = count * (2 if op.type.endswith("x2") else 1), op.type
    return (_COUNTERS.get(precision, "half_flops"), count) if count else None


def member_mask(instruction: Instruction) -> Operand | None:
    """The lanes that must run the instruction together, or None if it waits for nobody."""
    if instruction.opcode in ("mma", "wmma", "movmatrix"):
        return Immediate(0xFFFFFFFF)
    return (
        instruction.operands[-1]
        if instruction.opcode in ("shfl", "vote", "match", "redux", "elect")
        else None
    )


def shuffle_lanes(builder: ir.IRBuilder, instruction: Instruction, sources: Sequence[ir.Value]) -> ir.Value:
    """The lane that each lane of a shfl reads."""
    lane, offset, limits = (Value(builder, raw) for raw in (warps.LANE_NUMBERS, *sources[1:3]))
    return warps.shuffle_source(_supported(instruction).operation, lane, offset, limits)[0].raw


def lower(
    builder: ir.IRBuilder, instruction: Instruction, sources: Sequence[ir.Value], active: ir.Value
) -> list[ir.Value]:
    """The results in all 32 lanes, active or not. Adds no basic block to the caller's function."""
    match = _supported(instruction)
    values = [Value(builder, raw, kind[0] == "s") for raw, kind in zip(sources, match.sources, strict=True)]
    if match.form.collective:
        values.append(Value(builder, active))
    if match.form.place is Place.INLINE:
        results = _emit(match, values)
    else:
        widths = _widths(match.destinations)
        name = f"ptx.{instruction.name}.{len(widths)}"
        results = call_helper(builder, name, values, widths, partial(_helper_body, match))
    return [result.raw for result in results]


def _helper_body(match: Match, sources: list[Value]) -> list[Value]:
    place = match.form.place
    if place is Place.WHOLE_WARP:
        return _emit(match, sources)
    count = _VECTOR_LANES if place is Place.VECTOR_LOOP else 0

    def step(lanes: list[Lanes]) -> list[Value]:
        return _emit(match, lanes if place is Place.ACROSS_LANES else [x.at(x.lane, count) for x in lanes])

    rounding = match.operation.choice(("rz", "rm", "rp"), "rn")
    if rounding == "rm" and match.sources[0][0] == "u":
        # The same for these numbers. x86 converts them with a subtraction, which would turn 0 into -0.
        rounding = "rz"
    return over_lanes(sources, _widths(match.destinations), count, rounding, step)


def _emit(match: Match, sources: Sequence[Value | Lanes]) -> list[Value]:
    results = match.form.emit(match.operation, *sources)
    return results[: len(match.destinations)] if isinstance(results, list) else [results]


def _find(instruction: Instruction) -> Match | None:
    return find(
        instruction.opcode, instruction.modifiers, len(instruction.destinations), len(instruction.sources)
    )


def _supported(instruction: Instruction) -> Match:
    match = _find(instruction)
    if match is None:
        raise ValueError(f"{instruction.name} has no signature")
    return match


def _widths(types: list[str]) -> tuple[int, ...]:
    return tuple(BITS[name] for name in types)
