"""The table of instruction forms, and how an instruction finds its row."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cache
from typing import Any

from msgspec import Struct

from grader.backends.emulator.ptx import TYPE_BITS

BITS = TYPE_BITS | {"e4m3x2": 16, "e5m2x2": 16}
SIGNED = "s16|s32|s64"
INTEGERS = f"u16|u32|u64|{SIGNED}"
UNTYPED = "b16|b32|b64"
HALVES = "f16|f16x2|bf16|bf16x2"


class Place(Enum):
    """Where the code goes. Each step on 32 lanes is many machine instructions, so little is inline."""

    INLINE = auto()
    VECTOR_LOOP = auto()
    """In a helper function that takes a few lanes at a time."""
    SCALAR_LOOP = auto()
    """In a helper that takes one lane at a time, for what CPUs have no vector instruction for."""
    ACROSS_LANES = auto()
    """Like SCALAR_LOOP, but each source is a `Lanes`, through which other lanes can be read."""
    WHOLE_WARP = auto()
    """In a helper that writes its own loops."""


class Operation(Struct, frozen=True):
    """An instruction without its operands."""

    opcode: str
    types: tuple[str, ...]
    flags: tuple[str, ...]
    destinations: int
    sources: int

    @property
    def type(self) -> str:
        return self.types[-1]

    def __contains__(self, flag: str) -> bool:
        return flag in self.flags

    def choice(self, options: Sequence[str] | dict[str, Any], default: str = "") -> str:
        return next((flag for flag in self.flags if flag in options), default)


Shape = tuple[list[str], list[str]]
"""The PTX types of the destinations and of the sources."""


class Form(Struct, frozen=True):
    flags: str
    types: str
    operands: str | Callable[[Operation], Shape | None]
    emit: Callable[..., Any]
    place: Place
    flops: int | Callable[[Operation], int]
    collective: bool


class Match(Struct, frozen=True):
    operation: Operation
    form: Form
    destinations: list[str]
    sources: list[str]


FORMS: dict[str, list[Form]] = defaultdict(list)


def form[Emit: Callable[..., Any]](
    syntax: str,
    types: str,
    operands: str | Callable[[Operation], Shape | None],
    place: Place = Place.INLINE,
    flops: int | Callable[[Operation], int] = 0,
    collective: bool = False,
) -> Callable[[Emit], Emit]:
    """Adds a row. Of several rows that fit an instruction, the first to be added wins.

    syntax      `add|sub {rn|rz} sat`: opcodes, then modifiers in any order, optional ones in braces.
    types       `u32|s32 f32`: the choices for each type suffix in turn.
    operands    `t pred? = t t`: destinations and sources. `t` is the last suffix, `d` the first, `w` is
                `t` at twice the width, and `?` marks a destination that may be left out.
    collective  The function gets the active lanes as one more source.
    """
    opcodes, _, flags = syntax.partition(" ")

    def add(emit: Emit) -> Emit:
        for opcode in opcodes.split("|"):
            FORMS[opcode].append(Form(flags, types, operands, emit, place, flops, collective))
        return emit

    return add


@cache
def find(opcode: str, modifiers: tuple[str, ...], destinations: int, sources: int) -> Match | None:
    operation = operation_of(opcode, modifiers, destinations, sources)
    for row in FORMS.get(opcode, ()):
        if fits(operation, row.flags, row.types):
            shape = (
                _shape(row.operands, operation) if isinstance(row.operands, str) else row.operands(operation)
            )
            if shape and (len(shape[0]), len(shape[1])) == (destinations, sources):
                return Match(operation, row, *shape)
    return None


def operation_of(
    opcode: str, modifiers: tuple[str, ...], destinations: int = 0, sources: int = 0
) -> Operation:
    types = tuple(word for word in modifiers if word in BITS)
    return Operation(
        opcode, types, tuple(word for word in modifiers if word not in BITS), destinations, sources
    )


def fits(operation: Operation, flags: str, types: str) -> bool:
    choices = types.split()
    if len(choices) != len(operation.types):
        return False
    if any(found not in choice.split("|") for found, choice in zip(operation.types, choices, strict=True)):
        return False
    left = list(operation.flags)
    for group in flags.split():
        found = next((flag for flag in group.strip("{}").split("|") if flag in left), None)
        if found:
            left.remove(found)
        elif not group.startswith("{"):
            return False
    return not left


def _shape(operands: str, operation: Operation) -> Shape:
    last = operation.type
    letters = {"t": last, "d": operation.types[0], "w": f"{last[0]}{2 * BITS[last]}"}
    destinations, sources = (side.split() for side in operands.split("="))
    destinations = [
        word.rstrip("?")
        for i, word in enumerate(destinations)
        if i < operation.destinations or "?" not in word
    ]
    return [letters.get(word, word) for word in destinations], [letters.get(word, word) for word in sources]
