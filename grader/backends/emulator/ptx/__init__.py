"""PTX text to records."""

from grader.backends.emulator.ptx.names import DebugNames, Named, debug_names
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
    "DebugNames",
    "Function",
    "Group",
    "Immediate",
    "Instruction",
    "Location",
    "Module",
    "Named",
    "Operand",
    "PtxError",
    "Register",
    "Relocation",
    "Sink",
    "Special",
    "Symbol",
    "Variable",
    "debug_names",
    "flatten",
    "parse",
]
