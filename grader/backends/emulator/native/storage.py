"""Loads and stores of what a routine can assign to: a variable, a field or an element."""

from typing import Any, NamedTuple

from llvmlite import ir

from grader.backends.emulator.native.language import Lanes
from grader.backends.emulator.native.operations import Value, resize

ELEMENTS = "elements"


class _WholeStore(ir.StoreInstr):  # type: ignore[misc]
    """Volatile, or LLVM would fuse it with a blend into a masked store, which is slow on some processors."""

    def descr(self, buf: list[str]) -> None:
        super().descr(buf)
        buf[-1] = buf[-1].replace("store", "store volatile", 1)


class Storage(NamedTuple):
    pointer: ir.Value
    stored: ir.Type
    type: Any
    family: str = ""
    """LLVM is told that different families never overlap, so it can keep fields in registers."""
    signed: bool = True

    def load(self, builder: ir.IRBuilder) -> Value:
        raw = self._tagged(builder.load(self.pointer, typ=self.stored, align=1))
        return Value(raw if self.type is Lanes else resize(builder, raw, 64, self.signed), self.type)

    def store(self, builder: ir.IRBuilder, value: Value) -> None:
        bits = (self.stored.element if self.type is Lanes else self.stored).width
        store = self._tagged(
            builder.store(resize(builder, value.raw, bits, signed=True), self.pointer, align=1)
        )
        if self.type is Lanes and self.family:
            store.__class__ = _WholeStore

    def _tagged(self, access: ir.Instruction) -> ir.Instruction:
        if self.family:
            module, zero = access.module, ir.IntType(64)(0)
            kind = module.add_metadata([self.family, module.add_metadata(["routines"]), zero])
            access.set_metadata("tbaa", module.add_metadata([kind, kind, zero]))
        return access
