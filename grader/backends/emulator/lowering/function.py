"""Lowers one function, segment by segment."""

from collections import Counter
from collections.abc import Callable

from llvmlite import ir

from grader.backends.emulator import isa
from grader.backends.emulator.checks import counting
from grader.backends.emulator.lowering import control, matrices, memory, warps
from grader.backends.emulator.lowering.emitter import Emitter
from grader.backends.emulator.lowering.flow import Role, Segment, Step, is_whole_warp, segments_of
from grader.backends.emulator.lowering.layout import Layout, Unsupported
from grader.backends.emulator.native.operations import I64, POINTER
from grader.backends.emulator.ptx import Function, Instruction
from grader.backends.emulator.runtime import events, state

_SIGNATURE = ir.FunctionType(I64, [POINTER, POINTER, POINTER, I64, I64])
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


def lower(
    layout: Layout, function: Function, places: list[int], in_step: bool
) -> tuple[Emitter, state.Segment]:
    """Into a new module, as the function NAME.run, and a table of its segments."""
    target = ir.Function(ir.Module(function.name), _SIGNATURE, f"{function.name}.run")
    target.attributes.add("nounwind")
    e = Emitter(layout, function, target)
    entry, segments = e.builder.block, segments_of(function, places, in_step)
    blocks = [_lower_segment(e, segment) for segment in segments]
    rows = [
        _describe(segment)
        | {"bill": _bill(e, segment.steps).address}
        | {"saves": layout.table(state.Save, saves).address, "save_count": len(saves)}
        for segment, saves in zip(segments, e.registers.saves(), strict=True)
    ]
    e.builder.position_at_end(entry)
    dispatch = e.builder.switch(e.entry, blocks[0])
    for number, (block, row) in enumerate(zip(blocks, rows, strict=True)):
        *work, end = block.instructions
        row["has_code"] = end.return_value is not control.ONWARD or any(
            i.opname in ("call", "store") for i in work
        )
        if number and row["has_code"]:
            dispatch.add_case(I64(number), block)
        elif number:
            target.blocks.remove(block)
    return e, layout.table(state.Segment, rows)


def _describe(segment: Segment) -> dict[str, int]:
    role, _, place = segment.steps[-1] if segment.steps else (Role.RUN, None, 0)
    numbers = [successor.number for successor in segment.successors] or [0]
    return {
        "target": numbers[0],
        "following": numbers[-1],
        "place": -1 if role is Role.SKIP else place,
        "is_latch": role is Role.LATCH,
        "is_urgent": role is Role.CONVERGE,
    }


def _lower_segment(e: Emitter, segment: Segment) -> ir.Block:
    block, result = e.builder.append_basic_block(), control.ONWARD
    e.builder.position_at_end(block)
    e.chains = {}
    for step in segment.steps:
        instruction = step.instruction
        ends = step.role not in _BY_ROLE and (step.role is not Role.RUN or instruction.opcode in _ENDING)
        try:
            e.begin(instruction, step.place, obeys_guard=step.role is Role.RUN and not ends)
            if instruction.guard and step.role is Role.RUN and isa.flops(instruction):
                e.run(counting.charge, _bill(e, [step], guarded=True), e.active)
            if ends:
                result = control.finish(e, segment, step)
            else:
                (_BY_ROLE.get(step.role) or _BY_OPCODE.get(instruction.opcode, warps.compute))(e, instruction)
        except Unsupported as refusal:
            e.layout.unsupported.append(str(refusal) or f"the instruction {instruction.name}")
            index = len(e.layout.unsupported) - 1
            e.run(events.raise_event, events.Event.UNSUPPORTED, step.place, e.active, index)
            result = I64(state.ELSEWHERE) if ends else result
    e.builder.ret(result)
    e.registers.end_segment(block)
    return block


def _bill(e: Emitter, steps: list[Step], guarded: bool = False) -> state.Bill:
    """The flops of a guarded instruction have a bill of their own, because fewer lanes may run it."""
    amounts: Counter[tuple[int, str, bool]] = Counter()
    for role, instruction, place in steps:
        if role is Role.RUN and (flops := isa.flops(instruction)) and guarded == bool(instruction.guard):
            amounts[place, flops[0], True] += flops[1]
        if not guarded and (role is Role.CONVERGE or (role is Role.RUN and not is_whole_warp(instruction))):
            amounts.update((place, column, False) for column in _columns(instruction))
    items = [
        {"place": place, "column": counting.COLUMNS.index(column), "amount": amount, "per_thread": per_thread}
        for (place, column, per_thread), amount in amounts.items()
    ]
    bill = {
        "instructions": sum(amount for (_, column, _), amount in amounts.items() if column == "instructions"),
        "flops": sum(item["amount"] for item in items if item["per_thread"]),
        "items": e.layout.table(state.Item, items).address,
        "count": len(items),
    }
    return e.layout.table(state.Bill, [bill])


def _columns(instruction: Instruction) -> tuple[str, ...]:
    if instruction.opcode == "brx" or (instruction.opcode == "bra" and instruction.guard):
        return ("instructions", "branches")
    if instruction.opcode in ("bar", "barrier") and "warp" not in instruction.modifiers:
        return ("instructions", "barriers")
    return ("instructions",)
