"""The state of one function while it is lowered, and the reading and writing of operands."""

from collections.abc import Callable
from itertools import count
from typing import Any

from llvmlite import ir

from grader.backends.emulator import addresses
from grader.backends.emulator.lowering.layout import Layout, Unsupported, local_starts, pack, words_in
from grader.backends.emulator.lowering.registers import Blender, Held, Registers, Scratch
from grader.backends.emulator.lowering.uses import Uses
from grader.backends.emulator.native import LANES
from grader.backends.emulator.native.language import Reference
from grader.backends.emulator.native.operations import (
    I64,
    POINTER,
    byte_offset,
    call_address,
    constants,
    lanes_to_mask,
    literal,
    resize,
    spread,
    vector,
)
from grader.backends.emulator.ptx import (
    Function,
    Immediate,
    Instruction,
    Operand,
    Register,
    Sink,
    Special,
    Symbol,
)
from grader.backends.emulator.runtime.library import library
from grader.backends.emulator.runtime.state import ROW, Block, Frame, Launch, Region, Site, Warp

_PER_LANE: dict[str, Callable[[int], int]] = {
    "%laneid": lambda lane: lane,
    "%lanemask_eq": lambda lane: 1 << lane,
    "%lanemask_lt": lambda lane: (1 << lane) - 1,
    "%lanemask_le": lambda lane: (2 << lane) - 1,
    "%lanemask_gt": lambda lane: (1 << LANES) - (2 << lane),
    "%lanemask_ge": lambda lane: (1 << LANES) - (1 << lane),
}
_FIXED = {"%smid": 0, "%nsmid": 1, "%nwarpid": 64, "%gridid": 1, **{f"%envreg{n}": 0 for n in range(32)}}
_CLOCKS = ("%clock", "%clock64", "%globaltimer", "%globaltimer_lo")
_AXES = {"x": 0, "y": 1, "z": 2}


class Emitter:
    """The LLVM function takes a warp, a frame, scratch memory, the number of a segment and a mask."""

    def __init__(self, layout: Layout, function: Function, target: ir.Function) -> None:
        self.layout, self.function = layout, function
        self.uses = Uses(function, layout.has_fences)
        self.builder = ir.IRBuilder(target.append_basic_block())
        self.warp, self.frame, scratch, self.entry, self.mask = target.args
        self.scratch = Scratch(self.builder, scratch)
        arguments = 0 if function.is_kernel else sum(map(words_in, function.parameters))
        self.registers = Registers(self.builder, self.frame, self.scratch, ROW * arguments)
        self.local_offsets, self.local_bytes = pack(layout.local_variables(function))
        self.local_starts = local_starts(function, self.local_bytes)
        self.combiners: list[tuple[Site, str]] = []
        self.chains: dict[tuple[Operand, int, int], tuple[Site, int]] = {}
        """Loads that a later one may join, by base, bits and size: the last site and the first's data."""
        self.strong_sites = count()
        self.place = 0
        self.active = self.mask
        """The lanes that run the current instruction: `mask`, less those whose guard is false."""

    def begin(self, instruction: Instruction, place: int, obeys_guard: bool) -> None:
        self.place, self.active = place, self.mask
        if instruction.guard and obeys_guard:
            self.active = self.lanes_where(instruction.guard)

    def lanes_where(self, predicate: Operand) -> ir.Value:
        return self.builder.and_(self.mask, lanes_to_mask(self.builder, self.source(predicate, 1)))

    def run(self, routine: Callable[..., Any], *arguments: "ir.Value | int | Reference") -> ir.Value:
        """Calls a routine whose first argument is the warp."""
        self.chains = {}
        raw = (a.address if isinstance(a, Reference) else a for a in arguments)
        values = (I64(int(a)) if isinstance(a, int) else a for a in raw)
        return call_address(self.builder, I64(library().addresses[routine]), self.warp, *values)

    def field(self, record: ir.Value, field: Any, offset: int = 0) -> ir.Value:
        return byte_offset(self.builder, record, field.offset + offset)

    def load(self, record: ir.Value, *path: Any, index: int = 0) -> ir.Value:
        """Follows fields to an integer, or to an element of an inline array of them."""
        for field in path[:-1]:
            record = self.builder.load(self.field(record, field), typ=POINTER)
        return self.builder.load(self.field(record, path[-1], 8 * index), typ=I64)

    def rows(self, values: list[ir.Value]) -> ir.Value:
        """Puts vectors of one type into scratch memory, one after another."""
        row = LANES * values[0].type.element.width // 8
        start = self.scratch.take(row * len(values))
        for index, value in enumerate(values):
            self.builder.store(value, byte_offset(self.builder, start, row * index), align=32)
        return start

    def in_memory(self, operand: Operand, bits: int) -> ir.Value:
        if not isinstance(operand, Register) or operand.bits != bits:
            return self.rows([self.source(operand, bits)])
        held = self.registers.get(operand)
        held.pointer = held.pointer or self.rows([held.value])
        return held.pointer

    def uniform(self, value: ir.Value | int, bits: int) -> ir.Value:
        if isinstance(value, int):
            return literal(vector(bits), f"splat (i{bits} {value & ((1 << bits) - 1)})")
        return spread(self.builder, resize(self.builder, value, bits))

    def source(self, operand: Operand, bits: int) -> ir.Value:
        match operand:
            case Register():
                value = self.registers.get(operand).read(self.builder)
                return resize(self.builder, self.builder.not_(value) if operand.negated else value, bits)
            case Immediate():
                return self.uniform(operand.at(bits), bits)
            case Symbol():
                return self.uniform(self.address_of(operand), bits)
            case Special():
                return self._special(operand.name, bits)
        raise Unsupported

    def scalar(self, operand: Operand, bits: int = 32) -> ir.Value:
        """The operand's value in the first lane that runs."""
        if isinstance(operand, Immediate):
            return I64(operand.at(bits))
        lane = self.builder.cttz(self.mask, ir.IntType(1)(1))
        return resize(self.builder, self.builder.extract_element(self.source(operand, bits), lane), 64)

    def assign(self, operand: Operand, result: Held | ir.Value, signed: bool = False) -> None:
        if isinstance(operand, Sink):
            return
        if not isinstance(operand, Register):
            raise Unsupported
        held = result if isinstance(result, Held) else Held(result.type.element.width, result)
        if held.bits != operand.bits or self.active is not self.mask:
            value = resize(self.builder, held.read(self.builder), operand.bits, signed)
            if self.active is not self.mask:
                old = self.registers.get(operand).read(self.builder)
                value = Blender(self.builder, self.active).blend(value, old)
            held = Held(operand.bits, value)
        self.registers.set(operand, held)
        self.chains = {key: chain for key, chain in self.chains.items() if key[0] != operand}

    def address_of(self, symbol: Symbol) -> ir.Value | int:
        """A shared variable has a 32-bit address. All others are generic already."""
        if symbol.name in self.local_offsets:
            start = self.load(self.frame, Frame.local, Region.start)
            return self.builder.add(start, I64(self.local_offsets[symbol.name] + symbol.offset))
        if self.function.is_kernel and symbol.name in self.layout.parameter_offsets:
            return addresses.PARAMETERS + self.layout.parameter_offsets[symbol.name] + symbol.offset
        if (fixed := self.layout.fixed_address(self.function, symbol.name)) is not None:
            return fixed + symbol.offset
        entry = self.builder.inttoptr(I64(self.layout.variable_entry(symbol.name).address), POINTER)
        return self.builder.add(self.builder.load(entry, typ=I64), I64(symbol.offset))

    def _special(self, name: str, bits: int) -> ir.Value:
        if name in _PER_LANE:
            return resize(self.builder, constants(32, [_PER_LANE[name](lane) for lane in range(LANES)]), bits)
        register, _, axis = name.partition(".")
        if register == "%tid" and axis in _AXES:
            pointer = self.field(self.warp, Warp.thread_index, ROW * _AXES[axis])
            return resize(self.builder, Held(32, pointer=pointer).read(self.builder), bits)
        return self.uniform(self._uniform_special(name), bits)

    def _uniform_special(self, name: str) -> ir.Value | int:
        register, _, axis = name.partition(".")
        paths: dict[str, tuple[Any, ...]] = {
            "%ntid": (Warp.launch, Launch.block),
            "%nctaid": (Warp.launch, Launch.grid),
            "%ctaid": (Warp.block, Block.coordinates),
            "%warpid": (Warp.index,),
            "%dynamic_smem_size": (Warp.launch, Launch.dynamic_shared_bytes),
            "%total_smem_size": (Warp.launch, Launch.shared_bytes),
        }
        if register in paths and (not axis or axis in _AXES):
            return self.load(self.warp, *paths[register], index=_AXES.get(axis, 0))
        if name in _CLOCKS:
            budget, fuel = (
                self.load(self.warp, Warp.launch, field) for field in (Launch.budget, Launch.fuel)
            )
            return self.builder.sub(budget, fuel)
        if name in self.layout.shared_slots:
            return addresses.shared_address(self.layout.shared_slots[name])
        if name not in _FIXED:
            raise Unsupported(f"the special register {name}")
        return _FIXED[name]
