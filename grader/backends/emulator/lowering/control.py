"""The steps that end a segment: branches, calls, returns and barriers.

The LLVM function returns the segment at which its lanes go on, or ELSEWHERE if a routine has moved them.
"""

from llvmlite import ir
from msgspec.structs import replace

from grader.backends.emulator.lowering import memory, parameters, warps
from grader.backends.emulator.lowering.emitter import Emitter
from grader.backends.emulator.lowering.flow import Role, Segment, Step
from grader.backends.emulator.lowering.layout import Unsupported, words_in
from grader.backends.emulator.lowering.registers import Blender
from grader.backends.emulator.native.operations import I64, POINTER, byte_offset, lanes_to_mask
from grader.backends.emulator.ptx import Address, Function, Instruction, Symbol, flatten
from grader.backends.emulator.runtime import barriers, events, frames, scheduler
from grader.backends.emulator.runtime.events import Event
from grader.backends.emulator.runtime.state import ROW, Frame, Operation, Warp

ELSEWHERE = I64(-1)
LIBRARY = ("vprintf", "__assertfail", "malloc", "free")
"""The functions that the driver supplies, and `calls` stands in for."""
_UNCOUNTED = -1


def signature_of(function: Function) -> int:
    return sum(map(words_in, function.parameters)) << 32 | sum(map(words_in, function.results))


class Control:
    def __init__(self, e: Emitter, blocks: list[ir.Block]) -> None:
        self.e, self.builder, self.blocks = e, e.builder, blocks
        self._ways: dict[int, ir.Block] = {}
        self._returns: dict[int, ir.Block] = {}

    def finish(self, segment: Segment, step: Step) -> None:
        """Reads the operands, then has the registers saved, then leaves."""
        instruction, following = step.instruction, segment.following.number if segment.following else 0
        if step.role is Role.LATCH:
            self.e.registers.end_segment()
            gives_way = self.e.run(scheduler.loop_back, self.e.mask, step.place, segment.number)
            self._either(gives_way, self._return(following), self._way_to(following))
        elif step.role is Role.CONVERGE:
            complete = warps.converge(self.e, instruction, following)
            self.e.registers.end_segment()
            self._either(complete, self.blocks[following], self._return(-1))
        elif step.role is Role.SKIP or instruction.opcode == "bra":
            self._branch(segment, step)
        elif instruction.opcode == "call":
            self._call(instruction, segment.number, following)
        else:
            self._leave(segment, instruction, following)
            self.e.registers.end_segment()
            self.builder.ret(ELSEWHERE)

    def fall_through(self, segment: Segment) -> None:
        self.e.registers.end_segment()
        self.builder.branch(self._way_to(segment.following.number) if segment.following else self._return(-1))

    def _either(self, condition: ir.Value, yes: ir.Block, no: ir.Block) -> None:
        self.builder.cbranch(self.builder.icmp_unsigned("!=", condition, I64(0)), yes, no)

    def _unless_zero(self, condition: ir.Value, otherwise: ir.Block) -> None:
        onward = self.builder.append_basic_block()
        self._either(condition, onward, otherwise)
        self.builder.position_at_end(onward)

    def _return(self, number: int) -> ir.Block:
        if number not in self._returns:
            self._returns[number] = self.builder.append_basic_block()
            ir.IRBuilder(self._returns[number]).ret(I64(number))
        return self._returns[number]

    def _way_to(self, number: int) -> ir.Block:
        """Straight on, unless other lanes wait there or before it."""
        if number not in self._ways:
            self._ways[number] = self.builder.append_basic_block()
            builder = ir.IRBuilder(self._ways[number])
            is_first = builder.icmp_signed("<", I64(number), self.e.horizon)
            builder.cbranch(is_first, self.blocks[number], self._return(number))
        return self._ways[number]

    def _branch(self, segment: Segment, step: Step) -> None:
        e, guard = self.e, step.instruction.guard
        if not segment.targets:
            raise Unsupported
        target = segment.targets[0].number
        if guard is None or segment.following is None:
            e.registers.end_segment()
            self.builder.branch(self._way_to(target))
            return
        taken = e.lanes_where(replace(guard, negated=not guard.negated) if step.role is Role.SKIP else guard)
        e.registers.end_segment()
        following = segment.following.number
        self._unless_zero(taken, self._way_to(following))
        self._unless_zero(self.builder.xor(taken, e.mask), self._way_to(target))
        e.run(
            frames.diverge,
            _UNCOUNTED if step.role is Role.SKIP else step.place,
            e.mask,
            taken,
            target,
            following,
        )
        self.builder.ret(ELSEWHERE)

    def _leave(self, segment: Segment, instruction: Instruction, following: int) -> None:
        e, opcode = self.e, instruction.opcode
        if opcode in ("bar", "barrier"):
            _barrier(e, instruction, following)
        elif opcode == "brx" and segment.targets:
            index, chosen = e.source(instruction.operands[0], 32), e.uniform(segment.targets[0].number, 32)
            for case, target in enumerate(segment.targets):
                is_case = self.builder.icmp_unsigned("==", index, e.uniform(case, 32))
                chosen = self.builder.select(is_case, e.uniform(target.number, 32), chosen)
            e.run(frames.scatter, e.place, e.mask, e.rows([chosen]))
        elif opcode == "ret" and not e.function.is_kernel:
            words = parameters.to_words(e, list(map(parameters.operand_for, e.function.results)))
            results = self.builder.inttoptr(e.load(e.frame, Frame.results), POINTER)
            blender = Blender(self.builder, e.mask)
            for index, word in enumerate(words):
                blender.store(word, byte_offset(self.builder, results, ROW * index))
            e.run(frames.return_from_call, e.mask)
        elif opcode in ("ret", "exit"):
            e.run(frames.exit_threads, e.mask)
        else:
            e.run(events.raise_event, Event.TRAP, e.place, e.mask, 0)

    def _call(self, call: Instruction, number: int, following: int) -> None:
        e, builder, callee = self.e, self.builder, call.operands[1]
        words, results = parameters.to_words(e, flatten(call.operands[2])), _results_of(e, call)
        signature = len(words) << 32 | parameters.count_words(e, call.destinations)
        if not isinstance(callee, Symbol):
            address, others = e.scalar(callee, 64), e.source(callee, 64)
            alike = lanes_to_mask(builder, builder.icmp_unsigned("==", others, e.uniform(address, 64)))
            e.run(frames.set_aside, e.mask, number)
            mask = builder.and_(e.mask, alike)
            function = e.run(frames.find_function, e.place, address, signature)
        else:
            declared = e.layout.module.functions.get(callee.name)
            if not declared or signature != signature_of(declared) or declared.is_kernel:
                raise Unsupported(f"this call of {callee.name}")
            if not declared.defined:
                self._call_library(callee.name, words, results, following)
                return
            mask, function = e.mask, I64(e.layout.record_of(callee.name).address)
        e.registers.end_segment()
        storage = e.run(frames.call, function, mask, e.place, following, results, e.uses.of_call(call))
        self._unless_zero(storage, self._return(-1))
        for index, word in enumerate(words):
            builder.store(
                word, byte_offset(builder, builder.inttoptr(storage, POINTER), ROW * index), align=32
            )
        builder.ret(ELSEWHERE)

    def _call_library(self, name: str, words: list[ir.Value], results: ir.Value, following: int) -> None:
        e = self.e
        if name not in LIBRARY or not words:
            raise Unsupported(f"a call of {name}")
        note = e.scratch(32)
        for index, value in enumerate((I64(LIBRARY.index(name)), e.rows(words), results)):
            self.builder.store(value, byte_offset(self.builder, note, 8 * index))
        e.run(events.raise_event, Event.LIBRARY_CALL, e.place, e.mask, note)
        e.registers.end_segment()
        self.builder.branch(self._way_to(following))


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
    parameters.from_rows(e, list(map(parameters.operand_for, e.function.parameters)), e.storage)
    for variable in e.function.parameters:
        if variable.name in e.local_offsets:
            base, bits, _offset = memory.locate(e, Address(Symbol(variable.name)), "local")
            bases, width = e.in_memory(base, bits), min(variable.align, 4)
            for offset in range(0, variable.size, width):
                site = memory.new_site(e, Operation.STORE, width, offset=offset, uncounted=1)
                memory.request(
                    e, site, bases, bits, e.rows([parameters.read(e, variable, offset, 8 * width)])
                )
