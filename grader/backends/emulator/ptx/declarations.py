"""Declarations of variables and parameters, with their initial values. Bad text raises ValueError."""

import math
import re
from collections.abc import Iterator

from msgspec import Struct

from grader.backends.emulator.ptx.literals import immediate, integer
from grader.backends.emulator.ptx.records import TYPE_BITS, Relocation, Symbol, Variable

NAME = r"[A-Za-z_$%][\w$]*+"
SPACES = ("reg", "param", "local", "shared", "global", "const", "tex")

# Handles of textures are accepted so that their instructions can be named as unsupported.
_ELEMENT_BITS = TYPE_BITS | dict.fromkeys(("texref", "samplerref", "surfref"), 64)
_QUALIFIER = re.compile(r"\s*\.(?:align\s+(\w+)|attribute\s*\(([^;]*?)\)(?=\s*\.)|(\w+)(?:::\w+)?)")
_DECLARATOR = re.compile(rf"\s*({NAME})\s*+(?:<\s*(\d+)\s*>)?((?:\s*\[[^\[\]]*\])*)\s*")
_ADDRESS = re.compile(rf"(?:(0[xX]\w+)\()?(generic\()?({NAME})(?(2)\))([-+][^()]+)?(?(1)\))")
_INITIAL_TOKEN = re.compile(r"[{}]|[^{},]+")
_MOST_INITIAL_BYTES = 1 << 28


class Declaration(Struct, frozen=True):
    variable: Variable
    count: int | None
    """The 9 of `%r<9>`."""
    lanes: int
    """The 4 of `.v4`."""


class _Qualifiers(Struct):
    space: str = ""
    type: str = ""
    align: int = 0
    lanes: int = 1
    extern: bool = False
    managed: bool = False


def declare(text: str) -> list[Declaration]:
    """Reads `.global .align 4 .b8 a[8] = {1, 2}` or `.reg .b32 a, b<4>`."""
    qualifiers, position = _qualifiers(text)
    declarations = []
    while True:
        match = _DECLARATOR.match(text, position)
        if not match:
            raise ValueError("a declaration has no name")
        position = match.end()
        initialiser, position = _initialiser(text, position)
        variable = _variable(qualifiers, match[1], re.findall(r"\[(.*?)\]", match[3], re.S), initialiser)
        declarations.append(Declaration(variable, int(match[2]) if match[2] else None, qualifiers.lanes))
        if position == len(text):
            return declarations
        if text[position] != ",":
            raise ValueError(f"unexpected {text[position : position + 20]!r} in a declaration")
        position += 1


def _qualifiers(text: str) -> tuple[_Qualifiers, int]:
    found = _Qualifiers()
    position = 0
    describes_pointee = False
    while match := _QUALIFIER.match(text, position):
        position = match.end()
        align, attribute, word = match.groups()
        if word in _ELEMENT_BITS:
            found.type = word
        elif describes_pointee or word == "ptr":
            describes_pointee = True
        elif align:
            found.align = integer(align)
        elif attribute is not None:
            found.managed = "managed" in attribute
        elif word in SPACES:
            found.space = word
        elif word in ("v2", "v4", "v8"):
            found.lanes = int(word[1])
        elif word == "extern":
            found.extern = True
        elif word not in ("visible", "weak", "common"):
            raise ValueError(f"unknown qualifier .{word}")
    if not (found.space and found.type):
        raise ValueError("a declaration needs a state space and a type")
    if found.align & (found.align - 1):
        raise ValueError("an alignment must be a power of two")
    return found, position


def _initialiser(text: str, position: int) -> tuple[str, int]:
    if not text.startswith("=", position):
        return "", position
    depth = 0
    for mark in re.compile(r"[{}]" if "{" in text else ",").finditer(text, position):
        depth += {"{": 1, "}": -1, ",": 0}[mark[0]]
        if depth == 0:
            end = mark.start() if mark[0] == "," else mark.end()
            value = text[position + 1 : end]
            return value, len(text) - len(text[end:].lstrip())
    if depth:
        raise ValueError("an initialiser is not closed")
    return text[position + 1 :], len(text)


def _variable(qualifiers: _Qualifiers, name: str, extents: list[str], initialiser: str) -> Variable:
    element = max(_ELEMENT_BITS[qualifiers.type] // 8, 1)
    shape = [integer(extent.strip()) if extent.strip() else 0 for extent in extents]
    if qualifiers.lanes > 1:
        shape.append(qualifiers.lanes)
    if len(shape) > 32 or not all(0 <= extent < 1 << 64 for extent in shape):
        raise ValueError(f"{name} has an impossible size")
    initial, relocations = _initial_bytes("".join(initialiser.split()), shape, element)
    size = element * math.prod(shape)
    if extents and not extents[0].strip():
        row = element * math.prod(shape[1:]) or 1
        size = -(-len(initial) // row) * row
    if len(initial) > size:
        raise ValueError(f"{name} has too many initial values")
    return Variable(
        name,
        qualifiers.space,
        qualifiers.type,
        size,
        qualifiers.align or element * qualifiers.lanes,
        bool(extents),
        qualifiers.extern,
        qualifiers.managed,
        initial,
        relocations,
    )


def _initial_bytes(text: str, shape: list[int], element: int) -> tuple[bytes, tuple[Relocation, ...]]:
    if element == 1 and re.fullmatch(r"\{[\d,]*\}", text) and not re.search(r"[{,]0\d", text):
        return bytes(map(int, text[1:-1].split(","))), ()
    data = bytearray()
    relocations = []
    for index, item in _initial_items(text, shape):
        if index * element > _MOST_INITIAL_BYTES:
            raise ValueError("an initialiser is too large")
        data += bytes(max(index * element - len(data), 0))
        if match := _ADDRESS.fullmatch(item):
            shift = max(int(match[1], 16).bit_length() - 8, 0) if match[1] else 0
            target = Symbol(match[3], integer(match[4] or "0"))
            relocations.append(Relocation(len(data), element, target, bool(match[2]), shift))
            item = "0"
        data += immediate(item).at(8 * element).to_bytes(element, "little")
    return bytes(data), tuple(relocations)


def _initial_items(text: str, shape: list[int]) -> Iterator[tuple[int, str]]:
    """Each value with its flat index. An inner brace that closes early skips the rest of its row."""
    starts: list[int] = []
    index = 0
    for token in _INITIAL_TOKEN.findall(text):
        if token == "{":
            starts.append(index)
        elif token != "}":
            yield index, token
            index += 1
        elif not starts:
            raise ValueError("unbalanced braces in an initialiser")
        else:
            start = starts.pop()
            index = max(index, start + math.prod(shape[len(starts) :]))
