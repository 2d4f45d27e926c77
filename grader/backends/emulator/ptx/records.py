"""A PTX module as records. Names are unique within a function: a second `p` in another scope is `p#2`."""

import struct
from ctypes import c_float
from typing import override

from msgspec import Struct

TYPE_BITS = {
    "pred": 1,
    **{f"{kind}{bits}": bits for kind in "bsu" for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("f16", "bf16"), 16),
    **dict.fromkeys(("f32", "tf32", "f16x2", "bf16x2", "u16x2", "s16x2"), 32),
    "f64": 64,
    "b128": 128,
}


class PtxError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)
        self.line = line
        self.problem = problem

    @override
    def __str__(self) -> str:
        return f"line {self.line} of the PTX: {self.problem}"


class Register(Struct, frozen=True):
    name: str
    bits: int
    """As declared; 1 for a predicate."""
    negated: bool = False


class Special(Struct, frozen=True):
    """`%tid.x`, `%laneid` and the like, and operands that are legal but not supported, such as `%r1.b0`."""

    name: str


class Immediate(Struct, frozen=True):
    value: int
    """An integer, or the bits of a floating-point literal."""
    float_bits: int = 0
    """32 or 64 for a floating-point literal."""

    def at(self, bits: int) -> int:
        """The unsigned bit pattern that an operand of this width receives."""
        if bits == 1:
            return int(self.value != 0)
        if (self.float_bits, bits) == (32, 64):
            return int.from_bytes(struct.pack("<d", *struct.unpack("<f", self._bytes())), "little")
        if (self.float_bits, bits) == (64, 32):
            return int.from_bytes(bytes(c_float(*struct.unpack("<d", self._bytes()))), "little")
        return self.value & ((1 << bits) - 1)

    def _bytes(self) -> bytes:
        return self.value.to_bytes(self.float_bits // 8, "little")


class Symbol(Struct, frozen=True):
    """A variable, parameter, function or label."""

    name: str
    offset: int = 0


class Address(Struct, frozen=True):
    """`[base+offset]`."""

    base: Register | Symbol | None
    offset: int = 0


class Sink(Struct, frozen=True):
    """`_`: a result that is thrown away."""


class Group(Struct, frozen=True):
    """`{a, b}`, `a|b`, a vector register, a call's `(a, b)` or the labels of `brx.idx`."""

    items: "tuple[Operand, ...]"


type Operand = Register | Special | Immediate | Symbol | Address | Sink | Group


def flatten(*operands: Operand) -> list[Operand]:
    flat: list[Operand] = []
    for operand in operands:
        flat += flatten(*operand.items) if isinstance(operand, Group) else [operand]
    return flat


class Location(Struct, frozen=True):
    file: str
    line: int
    """0 for code that the compiler attributes to no line."""
    column: int
    inlined_at: "Location | None" = None

    def chain(self) -> "list[Location]":
        """From here outwards, to the function that all of it was inlined into."""
        places = [self]
        while outer := places[-1].inlined_at:
            places.append(outer)
        return places


class Instruction(Struct, frozen=True):
    """`@!p ld.global.f32 d, [a];` has the opcode `ld` and the modifiers `("global", "f32")`.

    A `call` always has three operands: Group(results), a Symbol or Register, Group(arguments).
    The carry flag is an ordinary predicate, added as the last destination or source where it is used.
    """

    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...]
    guard: Register | None = None
    location: Location | None = None
    ptx_line: int = 0

    @property
    def name(self) -> str:
        return ".".join((self.opcode, *self.modifiers))

    @property
    def destinations(self) -> list[Operand]:
        """Meaningful for instructions that have a result."""
        return flatten(*self.operands[:1])

    @property
    def sources(self) -> list[Operand]:
        return flatten(*self.operands[1:])


class Relocation(Struct, frozen=True):
    """At `offset`, a variable starts with `size` bytes of `(address of target) >> shift`."""

    offset: int
    size: int
    target: Symbol
    generic: bool
    shift: int = 0


class Variable(Struct, frozen=True):
    name: str
    space: str
    """global, const, shared, local, param, or reg for a function's parameter passed in a register."""
    type: str
    size: int
    """In bytes; 0 for `extern __shared__ x[]`."""
    align: int
    is_array: bool = False
    extern: bool = False
    managed: bool = False
    initial: bytes = b""
    """The first bytes. In global and constant memory the rest are zero."""
    relocations: tuple[Relocation, ...] = ()


class Function(Struct, frozen=True):
    name: str
    is_kernel: bool
    parameters: tuple[Variable, ...]
    results: tuple[Variable, ...]
    defined: bool = False
    """False for one that is only declared, such as vprintf."""
    body: tuple[Instruction, ...] = ()
    labels: dict[str, int] = {}
    """The index in `body` of the instruction that follows; it may be len(body)."""
    registers: dict[str, int] = {}
    """The bits of each register that is used."""
    variables: dict[str, Variable] = {}
    """Declared in the body: local and shared memory, and the parameters of calls."""
    directives: dict[str, tuple[int, ...]] = {}
    """Such as {"maxntid": (256, 1, 1)}."""


class Module(Struct, frozen=True):
    version: tuple[int, int]
    target: tuple[str, ...]
    """Such as ("sm_80", "debug")."""
    functions: dict[str, Function]
    variables: dict[str, Variable]
    files: dict[int, str]
    sections: dict[str, str]
    """The unparsed text of each DWARF section, by a name such as `.debug_info`."""

    @property
    def kernels(self) -> dict[str, Function]:
        return {name: f for name, f in self.functions.items() if f.is_kernel and f.defined}
