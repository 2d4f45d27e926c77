"""PTX registers. One that is read in another segment than wrote it gets a slot in the frame."""

from dataclasses import dataclass

from llvmlite import ir

from grader.backends.emulator.native import LANES
from grader.backends.emulator.native.operations import (
    I32,
    byte_offset,
    constants,
    mask_to_lanes,
    resize,
    spread,
    vector,
)
from grader.backends.emulator.ptx import Register

_LANE_BITS = {bits: constants(bits, [1 << lane for lane in range(LANES)]) for bits in (32, 64)}


@dataclass
class Held:
    """A value, or where in memory it lies. Reading it late keeps it from being spilled around calls."""

    bits: int
    value: ir.Value | None = None
    pointer: ir.Value | None = None

    def read(self, builder: ir.IRBuilder) -> ir.Value:
        if self.pointer is None:
            return self.value
        if self.bits == 1:
            return mask_to_lanes(builder, builder.load(self.pointer, typ=I32))
        return builder.load(self.pointer, typ=vector(self.bits), align=32)


class Blender:
    """Writes under a mask."""

    def __init__(self, builder: ir.IRBuilder, mask: ir.Value) -> None:
        self._builder, self._mask = builder, mask
        self._conditions: dict[int, ir.Value] = {}

    def blend(self, new: ir.Value, old: ir.Value) -> ir.Value:
        builder, bits = self._builder, new.type.element.width
        if bits not in self._conditions:
            if bits in _LANE_BITS:  # In the width of the data, a mask takes far fewer machine instructions.
                own = builder.and_(spread(builder, resize(builder, self._mask, bits)), _LANE_BITS[bits])
                self._conditions[bits] = builder.icmp_unsigned("==", own, _LANE_BITS[bits])
            else:
                self._conditions[bits] = mask_to_lanes(builder, self._mask)
        return builder.select(self._conditions[bits], new, old)

    def store(self, new: ir.Value, pointer: ir.Value) -> None:
        builder = self._builder
        if new.type.element.width == 1:
            old = builder.load(pointer, typ=I32)
            changed = builder.and_(
                builder.xor(old, builder.bitcast(new, I32)), resize(builder, self._mask, 32)
            )
            builder.store(builder.xor(old, changed), pointer)
        else:
            builder.store(self.blend(new, builder.load(pointer, typ=new.type, align=32)), pointer, align=32)


class Registers:
    def __init__(self, builder: ir.IRBuilder, storage: ir.Value, reserved: int) -> None:
        self.size = reserved
        self._builder, self._storage = builder, storage
        self._slots: dict[str, int] = {}
        self._written: dict[str, Held] = {}
        self._ends: list[tuple[ir.Block, int, dict[str, Held]]] = []

    def slot(self, name: str, size: int) -> ir.Value:
        if name not in self._slots:
            self._slots[name] = self.size
            self.size += size
        return byte_offset(self._builder, self._storage, self._slots[name])

    def get(self, register: Register) -> Held:
        held = self._written.get(register.name)
        return held or Held(register.bits, pointer=self.slot(register.name, max(4 * register.bits, 32)))

    def set(self, register: Register, held: Held) -> None:
        self._written[register.name] = held

    def end_segment(self) -> None:
        """Marks where the segment's results are saved. Which of them are needed is known only later."""
        block = self._builder.block
        self._ends.append((block, len(block.instructions), self._written))
        self._written = {}

    def save_all(self, mask: ir.Value) -> None:
        builder = self._builder
        for block, position, written in self._ends:
            builder.position_before(block.instructions[position])
            blender = Blender(builder, mask)
            for name, held in written.items():
                if name in self._slots:
                    blender.store(held.read(builder), self.slot(name, 0))
