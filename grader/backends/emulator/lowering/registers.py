"""PTX registers. One that is read in another segment than wrote it gets a slot in the frame."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from llvmlite import ir

from grader.backends.emulator.lowering.layout import Unsupported
from grader.backends.emulator.native import LANES
from grader.backends.emulator.native.operations import (
    I32,
    byte_offset,
    constants,
    literal,
    mask_to_lanes,
    resize,
    spread,
    vector,
)
from grader.backends.emulator.ptx import Register
from grader.backends.emulator.runtime.library import SCRATCH_BYTES
from grader.backends.emulator.runtime.state import Frame

_REGISTERS = Frame.FIELDS["registers"].offset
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
            # Not a select: LLVM would make a masked store of that, which is slow on some processors.
            old = builder.load(pointer, typ=new.type, align=32)
            changed = self.blend(builder.xor(old, new), literal(new.type, "zeroinitializer"))
            builder.store(builder.xor(old, changed), pointer, align=32)


class Scratch:
    """Memory that lasts until the end of a segment."""

    def __init__(self, builder: ir.IRBuilder, start: ir.Value) -> None:
        self._builder, self._start = builder, start
        self.used = 0

    def take(self, size: int) -> ir.Value:
        self.used += size
        if self.used > SCRATCH_BYTES:
            raise Unsupported("a call with arguments this large")
        return byte_offset(self._builder, self._start, self.used - size)


class _Written(NamedTuple):
    held: Held
    position: int
    """In the segment's basic block."""


class Registers:
    def __init__(self, builder: ir.IRBuilder, frame: ir.Value, scratch: Scratch, reserved: int) -> None:
        self.size = reserved
        self._builder, self._frame, self._scratch = builder, frame, scratch
        self._slots: dict[str, int] = {}
        self._written: dict[str, _Written] = {}
        self._segments: list[tuple[ir.Block, int, dict[str, _Written]]] = []

    def slot(self, name: str, size: int) -> ir.Value:
        if name not in self._slots:
            self._slots[name] = self.size
            self.size += size
        return byte_offset(self._builder, self._frame, _REGISTERS + self._slots[name])

    def get(self, register: Register) -> Held:
        if register.name in self._written:
            return self._written[register.name].held
        return Held(register.bits, pointer=self.slot(register.name, _size(register.bits)))

    def set(self, register: Register, held: Held) -> None:
        self._written.pop(register.name, None)
        self._written[register.name] = _Written(held, len(self._builder.block.instructions))

    def end_segment(self, block: ir.Block) -> None:
        self._segments.append((block, self._scratch.used, self._written))
        self._written, self._scratch.used = {}, 0

    def saves(self) -> Iterator[list[dict[str, int]]]:
        """The fields of each segment's `Save`s, which are known only when all segments have been lowered."""
        for block, used, written in self._segments:
            self._scratch.used = used
            kept = {name: entry for name, entry in written.items() if name in self._slots}
            overwritten = {_REGISTERS + self._slots[name] for name in kept}
            # From the last, so that inserting code moves no position that is still needed.
            yield [self._save(block, name, *entry, overwritten) for name, entry in reversed(kept.items())]

    def _save(
        self, block: ir.Block, name: str, held: Held, position: int, overwritten: Container[int]
    ) -> dict[str, int]:
        builder = self._builder
        base, offset = origin(held.pointer)
        if held.pointer is None or (base is self._frame and offset in overwritten):
            builder.position_before(block.instructions[position])
            value, pointer = held.read(builder), self._scratch.take(_size(held.bits))
            builder.store(builder.bitcast(value, I32) if held.bits == 1 else value, pointer, align=32)
            base, offset = origin(pointer)
        in_frame = base is self._frame
        source = offset - _REGISTERS * in_frame
        return {"source": source, "in_frame": in_frame, "target": self._slots[name], "bits": held.bits}


def _size(bits: int) -> int:
    return max(LANES * bits // 8, 32)


def origin(pointer: ir.Value) -> tuple[ir.Value, int]:
    offset = 0
    while isinstance(pointer, ir.GEPInstr):
        pointer, offset = pointer.pointer, offset + pointer.indices[0].constant
    return pointer, offset
