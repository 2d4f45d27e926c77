"""The steps that end a segment: branches, calls, returns and barriers."""

from llvmlite import ir
from msgspec.structs import replace

from grader.backends.emulator.lowering import memory, parameters, warps
from grader.backends.emulator.lowering.emitter import Emitter
from grader.backends.emulator.lowering.flow import Role, Segment, Step
from grader.backends.emulator.lowering.layout import Unsupported, words_in
from grader.backends.emulator.native.operations import I64, byte_offset, lanes_to_mask
from grader.backends.emulator.ptx import Address, Function, Instruction, Symbol, flatten
from grader.backends.emulator.runtime import barriers, events, frames
from grader.backends.emulator.runtime.events import Event
from grader.backends.emulator.runtime.state import ELSEWHERE, ROW, Frame, Operation, Warp

LIBRARY = ("vprintf", "__assertfail", "malloc", "free")
"""The functions that the driver supplies, and `calls` stands in for."""
ONWARD = I64(0)


def signature_of(function: Function) -> int:
    return sum(map(words_in, function.parameters)) << 32 | sum(map(words_in, function.results))


def finish(e: Emitter, segment: Segment, step: Step) -> ir.Value:
    """The lanes that go to the segment's target and not onward, or ELSEWHERE."""
    instruction, following = step.instruction, segment.following.number if segment.following else 0
    opcode, guard = instruction.opcode, instruction.guard
    if step.role is Role.LATCH:
        return ONWARD
    if step.role is Role.CONVERGE:
        return warps.converge(e, instruction, following)
    if step.role is Role.SKIP and guard:
        return e.lanes_where(replace(guard, negated=not guard.negated))
    if opcode in ("bra", "brx") and not segment.targets:
        raise Unsupported
    if opcode == "bra":
        return e.lanes_where(guard) if guard else ONWARD
    if opcode == "call":
        return _call(e, instruction, segment.number, following)
    if opcode in ("bar", "barrier"):
        _barrier(e, instruction, following)
    elif opcode == "brx":
        _switch(e, instruction, [target.number for target in segment.targets])
    elif opcode == "ret" and not e.function.is_kernel:
        _return(e)
    elif opcode in ("ret", "exit"):
        e.run(frames.exit_threads, e.mask)
    else:
        e.run(events.raise_event, Event.TRAP, e.place, e.mask, 0)
    return I64(ELSEWHERE)


def _switch(e: Emitter, instruction: Instruction, targets: list[int]) -> None:
    index, chosen = e.source(instruction.operands[0], 32), e.uniform(targets[0], 32)
    for case, target in enumerate(targets):
        is_case = e.builder.icmp_unsigned("==", index, e.uniform(case, 32))
        chosen = e.builder.select(is_case, e.uniform(target, 32), chosen)
    e.run(frames.scatter, e.place, e.mask, e.rows([chosen]))


def _return(e: Emitter) -> None:
    words = parameters.to_words(e, list(map(parameters.operand_for, e.function.results)))
    e.run(frames.return_from_call, e.mask, e.rows(words) if words else 0, len(words))


def _call(e: Emitter, call: Instruction, number: int, following: int) -> ir.Value:
    builder, callee, mask = e.builder, call.operands[1], e.mask
    words, results = parameters.to_words(e, flatten(call.operands[2])), _results_of(e, call)
    signature = len(words) << 32 | parameters.count_words(e, call.destinations)
    if isinstance(callee, Symbol):
        declared = e.layout.module.functions.get(callee.name)
        if not declared or signature != signature_of(declared) or declared.is_kernel:
            raise Unsupported(f"this call of {callee.name}")
        if not declared.defined:
            return _call_library(e, callee.name, words, results)
        function = I64(e.layout.record_of(callee.name).address)
    else:
        address, others = e.scalar(callee, 64), e.source(callee, 64)
        mask = builder.and_(
            mask, lanes_to_mask(builder, builder.icmp_unsigned("==", others, e.uniform(address, 64)))
        )
        e.run(frames.set_aside, e.mask, number)
        function = e.run(frames.find_function, e.place, address, signature)
    arguments = e.rows(words) if words else 0
    e.run(
        frames.call, function, mask, e.place, following, arguments, len(words), results, e.uses.of_call(call)
    )
    return I64(ELSEWHERE)


def _call_library(e: Emitter, name: str, words: list[ir.Value], results: ir.Value) -> ir.Value:
    if name not in LIBRARY or not words:
        raise Unsupported(f"a call of {name}")
    note = e.scratch.take(32)
    for index, value in enumerate((I64(LIBRARY.index(name)), e.rows(words), results)):
        e.builder.store(value, byte_offset(e.builder, note, 8 * index))
    e.run(events.raise_event, Event.LIBRARY_CALL, e.place, e.mask, note)
    return ONWARD


def _results_of(e: Emitter, call: Instruction) -> ir.Value:
    words = max(parameters.count_words(e, call.destinations), 2)
    return e.registers.slot(f"results of {words} words", ROW * words)


def _barrier(e: Emitter, instruction: Instruction, following: int) -> None:
    modifiers, operands, votes = set(instruction.modifiers), instruction.operands, I64(0)
    if "cluster" in modifiers or not modifiers & {"sync", "arrive", "red"}:
        raise Unsupported
    if "red" in modifiers:
        operands, votes = operands[1:-1], e.lanes_where(operands[-1])
    number, expected, *_ = (*map(e.scalar, operands), 0)
    is_aligned = instruction.opcode == "bar" or "aligned" in modifiers
    flags = barriers.ALIGNED * is_aligned | barriers.PASSING * ("arrive" in modifiers)
    e.run(barriers.arrive, e.mask, e.place, following, number, expected, flags, votes)


def receive(e: Emitter, instruction: Instruction) -> None:
    if instruction.opcode == "call":
        parameters.from_rows(e, instruction.destinations, _results_of(e, instruction))
        return
    votes = e.load(e.warp, Warp.votes)
    if "popc" in instruction.modifiers:
        result = e.uniform(votes, 32)
    else:
        needed = e.load(e.warp, Warp.voters) if "and" in instruction.modifiers else I64(1)
        result = e.uniform(e.builder.icmp_unsigned(">=", votes, needed), 1)
    e.assign(instruction.operands[0], result)


def enter(e: Emitter, _: Instruction) -> None:
    if e.function.is_kernel:
        return
    parameters.from_rows(
        e, list(map(parameters.operand_for, e.function.parameters)), e.field(e.frame, Frame.registers)
    )
    for variable in e.function.parameters:
        if variable.name in e.local_offsets:
            base, bits, _offset = memory.locate(e, Address(Symbol(variable.name)), "local")
            bases, width = e.in_memory(base, bits), min(variable.align, 4)
            for offset in range(0, variable.size, width):
                site = memory.new_site(e, Operation.STORE, width, offset=offset, uncounted=1)
                memory.request(
                    e, site, bases, bits, e.rows([parameters.read(e, variable, offset, 8 * width)])
                )
