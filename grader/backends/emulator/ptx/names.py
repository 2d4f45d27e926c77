"""The student's own names for what a -G build declares."""

from collections import defaultdict
from enum import IntEnum

from msgspec import Struct

from grader.backends.emulator.ptx.dwarf import Block, Cursor, Entry, read_entries
from grader.backends.emulator.ptx.records import Module


class Tag(IntEnum):
    ARRAY = 0x01
    PARAMETER = 0x05
    POINTER = 0x0F
    REFERENCE = 0x10
    FUNCTION = 0x2E
    VARIABLE = 0x34


class At(IntEnum):
    LOCATION = 0x02
    NAME = 0x03
    BYTE_SIZE = 0x0B
    UPPER_BOUND = 0x2F
    ABSTRACT_ORIGIN = 0x31
    COUNT = 0x37
    SPECIFICATION = 0x47
    TYPE = 0x49
    LINKAGE_NAME = 0x2007


_ADDRESS_BYTES = 8
_PLUS_OFFSET = b"\x23"
_LONGEST_CHAIN = 256


class Named(Struct, frozen=True):
    """A pointer parameter is described as the array that it points into."""

    name: str
    shape: tuple[int, ...]
    """Empty for a scalar or struct. The first extent is 0 where it is not known."""
    element_size: int
    """0 for void."""


class DebugNames(Struct, frozen=True):
    variables: dict[str, Named] = {}
    """Global, constant and shared variables, by their PTX names."""
    locals: dict[str, tuple[tuple[int, Named], ...]] = {}
    """The variables in each function's `__local_depot`, with their offsets, in order."""
    parameters: dict[str, tuple[Named, ...]] = {}
    """By kernel. An unnamed parameter has the name ""."""


def debug_names(module: Module) -> DebugNames:
    """Empty for a build without -G. Names only improve messages, so damaged DWARF gives none either."""
    try:
        entries = read_entries(module.sections[".debug_abbrev"], module.sections[".debug_info"])
        return _Describer(entries).names(module)
    except (LookupError, ValueError):
        return DebugNames()


class _Describer:
    def __init__(self, entries: dict[int, Entry]) -> None:
        self.entries = entries

    def names(self, module: Module) -> DebugNames:
        variables = {}
        depots = defaultdict(list)
        parameters = {}
        kernels = module.kernels
        for entry in self.entries.values():
            place = entry.attributes.get(At.LOCATION)
            if isinstance(place, Block) and place.symbol.startswith("__local_depot"):
                depots[place.symbol].append((_offset(place), self._describe(entry)))
            elif isinstance(place, Block) and place.symbol and entry.tag == Tag.VARIABLE:
                variables[place.symbol] = self._describe(entry)
            elif entry.tag == Tag.FUNCTION and (kernel := kernels.get(self._text(entry, At.LINKAGE_NAME))):
                listed = [child for child in entry.children if child.tag == Tag.PARAMETER]
                if len(listed) == len(kernel.parameters):
                    parameters[kernel.name] = tuple(self._describe(p, through_pointer=True) for p in listed)
        ordered = {depot: tuple(sorted(found, key=lambda pair: pair[0])) for depot, found in depots.items()}
        return DebugNames(variables, ordered, parameters)

    def _describe(self, entry: Entry, through_pointer: bool = False) -> Named:
        name = self._text(entry, At.NAME)
        shape: list[int] = []
        for _ in range(_LONGEST_CHAIN):
            reference = self._inherited(entry, At.TYPE)
            if not isinstance(reference, int):
                break
            entry = self.entries[reference]
            if entry.tag == Tag.ARRAY:
                shape += map(_extent, entry.children)
            elif entry.tag == Tag.POINTER and through_pointer and not shape:
                shape.append(0)
            elif entry.tag in (Tag.POINTER, Tag.REFERENCE):
                return Named(name, tuple(shape), _ADDRESS_BYTES)
            elif isinstance(size := entry.attributes.get(At.BYTE_SIZE), int):
                return Named(name, tuple(shape), size)
        return Named(name, tuple(shape), 0)

    def _text(self, entry: Entry, attribute: At) -> str:
        found = self._inherited(entry, attribute)
        return found if isinstance(found, str) else ""

    def _inherited(self, entry: Entry, attribute: At) -> object:
        """An inlined copy, or a member's definition, leaves most attributes to the original."""
        origin = entry.attributes.get(At.ABSTRACT_ORIGIN, entry.attributes.get(At.SPECIFICATION))
        if attribute not in entry.attributes and isinstance(origin, int):
            entry = self.entries[origin]
        return entry.attributes.get(attribute)


def _extent(dimension: Entry) -> int:
    count, last = dimension.attributes.get(At.COUNT), dimension.attributes.get(At.UPPER_BOUND)
    if isinstance(count, int):
        return count
    return last + 1 if isinstance(last, int) else 0


def _offset(place: Block) -> int:
    rest = place.code[1 + _ADDRESS_BYTES :]
    return Cursor(rest[1:], {}).number() if rest.startswith(_PLUS_OFFSET) else 0
