"""PTX text to records."""

from grader.backends.emulator.ptx.parser import parse
from grader.backends.emulator.ptx.records import (
    TYPE_BITS,
    Address,
    Function,
    Group,
    Immediate,
    Instruction,
    Location,
    Module,
    Operand,
    PtxError,
    Register,
    Relocation,
    Sink,
    Special,
    Symbol,
    Variable,
    flatten,
)

__all__ = [
    "TYPE_BITS",
    "Address",
    "Function",
    "Group",
    "Immediate",
    "Instruction",
    "Location",
    "Module",
    "Operand",
    "PtxError",
    "Register",
    "Relocation",
    "Sink",
    "Special",
    "Symbol",
    "Variable",
    "flatten",
    "parse",
]
