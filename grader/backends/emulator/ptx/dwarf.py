"""The tree of debugging entries in a -G build, which nvcc writes as DWARF 2 in data directives."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

from grader.backends.emulator.ptx.literals import integer

_DIRECTIVE = re.compile(r"\.b(8|16|32|64)\s+([^\n]+)")


class Block(Struct, frozen=True):
    """A location expression."""

    code: bytes
    symbol: str
    """The PTX name whose address it holds, if any."""


Attribute = int | str | Block


class Entry(Struct):
    tag: int
    attributes: dict[int, Attribute]
    children: "list[Entry]"


class Cursor:
    """Raises IndexError or ValueError at the end of the data."""

    def __init__(self, data: bytes, symbols: dict[int, str]) -> None:
        self.data = data
        self.symbols = symbols
        self.position = 0

    def fixed(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def take(self, size: int) -> bytes:
        self.position += size
        if self.position > len(self.data):
            raise IndexError("the section ends early")
        return self.data[self.position - size : self.position]

    def number(self) -> int:
        """Unsigned LEB128."""
        value = 0
        for shift in range(0, 70, 7):
            byte = self.data[self.position]
            self.position += 1
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise ValueError("a number is too long")

    def string(self) -> str:
        return self.take(self.data.index(0, self.position) + 1 - self.position)[:-1].decode(errors="replace")

    def block(self, size: int) -> Block:
        symbol = self.symbols.get(self.position + 1, "")
        return Block(self.take(size), symbol)


def _fixed(size: int) -> Callable[[Cursor], Attribute]:
    return lambda cursor: cursor.fixed(size)


_FORMS: dict[int, Callable[[Cursor], Attribute]] = {
    **dict.fromkeys((0x0B, 0x0C, 0x11), _fixed(1)),  # data1, flag, ref1
    **dict.fromkeys((0x05, 0x12), _fixed(2)),  # data2, ref2
    **dict.fromkeys((0x06, 0x0E, 0x13, 0x17), _fixed(4)),  # data4, strp, ref4, sec_offset
    **dict.fromkeys((0x01, 0x07, 0x10, 0x14), _fixed(8)),  # addr, data8, ref_addr, ref8
    **dict.fromkeys((0x0D, 0x0F, 0x15), Cursor.number),  # sdata, udata, ref_udata
    **dict.fromkeys((0x09, 0x18), lambda cursor: cursor.block(cursor.number())),  # block, exprloc
    0x0A: lambda cursor: cursor.block(cursor.fixed(1)),
    0x03: lambda cursor: cursor.block(cursor.fixed(2)),
    0x04: lambda cursor: cursor.block(cursor.fixed(4)),
    0x08: Cursor.string,
    0x19: lambda cursor: 1,  # flag_present
}
_UNIT_HEADER_BYTES = 11


def _assemble(text: str) -> Cursor:
    data = bytearray()
    symbols = {}
    for bits, items in _DIRECTIVE.findall(text):
        if bits == "8":
            data.extend(map(int, items.split(",")))
            continue
        for item in map(str.strip, items.split(",")):
            is_number = item[:1] in "-0123456789"
            if not is_number:
                symbols[len(data)] = item
            data += (integer(item) % (1 << int(bits)) if is_number else 0).to_bytes(int(bits) // 8, "little")
    return Cursor(bytes(data), symbols)


def _pairs(cursor: Cursor) -> Iterator[tuple[int, int]]:
    while (pair := (cursor.number(), cursor.number())) != (0, 0):
        yield pair


def read_entries(abbreviations: str, info: str) -> dict[int, Entry]:
    """The entries of the one unit that nvcc writes, by the offset that references use."""
    cursor = _assemble(abbreviations)
    layouts = {}
    while code := cursor.number():
        layouts[code] = (
            cursor.number(),
            cursor.fixed(1),
            [(name, _FORMS[form]) for name, form in _pairs(cursor)],
        )
    cursor = _assemble(info)
    end = cursor.fixed(4) + 4
    cursor.position = _UNIT_HEADER_BYTES
    entries = {}
    open_entries = [Entry(0, {}, [])]
    while open_entries and cursor.position < end:
        offset = cursor.position
        if code := cursor.number():
            tag, has_children, fields = layouts[code]
            entry = entries[offset] = Entry(tag, {name: read(cursor) for name, read in fields}, [])
            open_entries[-1].children.append(entry)
            open_entries += [entry] * bool(has_children)
        else:
            open_entries.pop()
    return entries
