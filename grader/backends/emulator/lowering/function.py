"""Lowers one function, segment by segment."""

from collections import Counter
from collections.abc import Callable

from llvmlite import ir

from grader.backends.emulator import isa
from grader.backends.emulator.checks import counting
from grader.backends.emulator.lowering import control, matrices, memory, warps
from grader.backends.emulator.lowering.emitter import Emitter
from grader.backends.emulator.lowering.flow import Role, Segment, Step, segments_of
from grader.backends.emulator.lowering.layout import Layout, Unsupported
from grader.backends.emulator.native import Longs
from grader.backends.emulator.native.operations import I64, POINTER
from grader.backends.emulator.ptx import Function, Instruction
from grader.backends.emulator.runtime import events

_SIGNATURE = ir.FunctionType(I64, [POINTER, POINTER, POINTER, I64, I64, I64])
_ENDING = ("bra", "brx", "call", "ret", "exit", "trap", "brkpt", "bar", "barrier")
_Handler = Callable[[Emitter, Instruction], None]


def _no_effect(e: Emitter, instruction: Instruction) -> None:
    """For hints about timing and caches."""


def _wmma(e: Emitter, instruction: Instruction) -> None:
    handlers = {"load": matrices.load_fragment, "store": matrices.store_fragment}
    handlers.get(instruction.modifiers[0], warps.compute)(e, instruction)


_BY_OPCODE: dict[str, _Handler] = {
    "ld": memory.load,
    "ldu": memory.load,
    "st": memory.store,
    "atom": memory.atomic,
    "red": memory.atomic,
    "membar": memory.fence,
    "fence": memory.fence,
    "cvta": memory.convert_address,
    "isspacep": memory.test_space,
    "cp": memory.copy_async,
    "ldmatrix": matrices.load_matrix,
    "wmma": _wmma,
    "nanosleep": _no_effect,
    "prefetch": _no_effect,
    "prefetchu": _no_effect,
    "pmevent": _no_effect,
}
_BY_ROLE: dict[Role, _Handler] = {
    Role.ENTER: control.enter,
    Role.RECEIVE: control.receive,
    Role.EXCHANGE: warps.exchange,
}


def lower(layout: Layout, function: Function, places: list[int], in_step: bool) -> Emitter:
    """Into a new module, as the function NAME.run."""
    module = ir.Module(function.name)
    target = ir.Function(module, _SIGNATURE, f"{function.name}.run")
    target.attributes.add("nounwind")
    e = Emitter(layout, function, target)
    segments = segments_of(function, places, in_step)
    blocks = [target.append_basic_block() for _ in segments]
    dispatch = e.builder.switch(e.entry, blocks[0])
    for number, block in enumerate(blocks[1:], 1):
        dispatch.add_case(I64(number), block)
    ways_out = control.Control(e, blocks)
    for segment, block in zip(segments, blocks, strict=True):
        e.builder.position_at_end(block)
        _lower_segment(e, ways_out, segment)
    e.registers.save_all(e.mask)
    return e


def _lower_segment(e: Emitter, ways_out: control.Control, segment: Segment) -> None:
    e.scratch_used = 0
    _charge(e, [step for step in segment.steps if step.role in (Role.RUN, Role.CONVERGE)], e.mask)
    for step in segment.steps:
        instruction = step.instruction
        ends = step.role not in _BY_ROLE and (step.role is not Role.RUN or instruction.opcode in _ENDING)
        try:
            e.begin(instruction, step.place, obeys_guard=step.role is Role.RUN and not ends)
            if ends:
                ways_out.finish(segment, step)
                return
            if instruction.guard and isa.flops(instruction):
                _charge(e, [step], e.active, guarded=True)
            (_BY_ROLE.get(step.role) or _BY_OPCODE.get(instruction.opcode, warps.compute))(e, instruction)
        except Unsupported as refusal:
            e.layout.unsupported.append(str(refusal) or f"the instruction {instruction.name}")
            e.run(
                events.raise_event,
                events.Event.UNSUPPORTED,
                step.place,
                e.active,
                len(e.layout.unsupported) - 1,
            )
    ways_out.fall_through(segment)


def _charge(e: Emitter, steps: list[Step], mask: ir.Value, guarded: bool = False) -> None:
    """Counts all that is known beforehand in one call. A guarded instruction's flops need their own."""
    per_warp: Counter[tuple[int, str]] = Counter()
    per_thread: Counter[tuple[int, str]] = Counter()
    for _, instruction, place in steps:
        if (flops := isa.flops(instruction)) and guarded == bool(instruction.guard):
            per_thread[place, flops[0]] += flops[1]
        if not guarded:
            per_warp.update((place, column) for column in _columns(instruction))
    if per_warp or per_thread:
        numbers = [
            0 if guarded else len(steps),
            per_thread.total(),
            len(per_warp),
            len(per_warp) + len(per_thread),
        ]
        for (place, column), amount in (*per_warp.items(), *per_thread.items()):
            numbers += [place, counting.COLUMNS.index(column), amount]
        bill = e.layout.keep(Longs.new(len(numbers)))
        for index, number in enumerate(numbers):
            bill[index] = number
        e.run(counting.charge, bill, mask)


def _columns(instruction: Instruction) -> tuple[str, ...]:
    if instruction.opcode == "brx" or (instruction.opcode == "bra" and instruction.guard):
        return ("instructions", "branches")
    if instruction.opcode in ("bar", "barrier") and "warp" not in instruction.modifiers:
        return ("instructions", "barriers")
    return ("instructions",)
