"""The types and built-in functions of routines. Records and pointers also work from ordinary Python."""

import ctypes
import inspect
import mmap
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, override

LANES = 32
INLINING: dict[Callable[..., Any], str] = {}
"""Every routine, with its LLVM attribute."""


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    INLINING[function] = "noinline"
    return function


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A routine that is copied into its callers, where constant arguments specialise it."""
    INLINING[function] = "alwaysinline"
    return function


class Lanes:
    """One integer for each lane of a warp. A comparison gives a mask: an int with one bit for each lane."""

    if TYPE_CHECKING:

        def __add__(self, other: "Lanes | int") -> "Lanes": ...
        def __sub__(self, other: "Lanes | int") -> "Lanes": ...
        def __mul__(self, other: "Lanes | int") -> "Lanes": ...
        def __and__(self, other: "Lanes | int") -> "Lanes": ...
        def __xor__(self, other: "Lanes | int") -> "Lanes": ...
        def __rshift__(self, other: "Lanes | int") -> "Lanes": ...
        def __lshift__(self, other: "Lanes | int") -> "Lanes": ...
        def equal(self, other: "Lanes | int") -> int: ...
        def less(self, other: "Lanes | int") -> int: ...
        def at_least(self, other: "Lanes | int") -> "Lanes": ...
        def replace(self, mask: int, other: "Lanes | int") -> "Lanes": ...
        def keep(self, mask: int, otherwise: "Lanes | int") -> "Lanes": ...
        def min(self) -> int: ...
        def max(self) -> int: ...
        def sum(self) -> int: ...
        def union(self) -> int: ...
        def widen(self) -> "Lanes": ...


class Reference:
    """An address, and the type of what lies there. Adding n moves it on by n of those."""

    SIZE: ClassVar[int]

    def __init__(self, address: int, owner: object = None) -> None:
        self.address = address
        self.owner = owner

    @classmethod
    def new(cls, count: int = 1) -> Self:
        """Zeroed memory that lives as long as the result."""
        size = cls.SIZE * count + 63
        # Mapped pages take no time or memory until they are used.
        memory = bytearray(size) if size < 1 << 16 else mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        return cls(-(-ctypes.addressof(ctypes.c_char.from_buffer(memory)) // 64) * 64, memory)

    def __add__(self, count: int) -> Self:
        return type(self)(self.address + count * self.SIZE, self.owner)

    def __bool__(self) -> bool:
        return self.address != 0


def is_reference(kind: object) -> bool:
    """Whether it is a kind of pointer or record, and not one of their base classes."""
    return isinstance(kind, type) and issubclass(kind, Reference) and hasattr(kind, "SIZE")


class Pointer(Reference):
    CTYPE: ClassVar[Any]
    SIGNED: ClassVar[bool] = True
    lanes: Lanes
    """The first 32 elements."""

    @classmethod
    def inline(cls, count: int) -> Self:
        """Declares a field that holds the elements themselves."""
        return cls(0, count)

    @classmethod
    def holding(cls, values: list[int]) -> Self:
        array = cls.new(len(values))
        (cls.CTYPE * len(values)).from_address(array.address)[:] = values
        return array

    def __getitem__(self, index: int) -> int:
        return int(self.CTYPE.from_address(self.address + index * self.SIZE).value)

    def __setitem__(self, index: int, value: int) -> None:
        self.CTYPE.from_address(self.address + index * self.SIZE).value = value

    if TYPE_CHECKING:

        def gather(self, byte_offsets: Lanes) -> Lanes: ...
        def pick(self, group_offsets: "Words", indices: Lanes) -> Lanes:
            """A quicker gather: lane i takes element `indices[i]` of the eight at `group_offsets[i // 8]`."""


class Bytes(Pointer):
    SIZE, CTYPE, SIGNED = 1, ctypes.c_uint8, False


class Shorts(Pointer):
    SIZE, CTYPE, SIGNED = 2, ctypes.c_uint16, False


class Words(Pointer):
    SIZE, CTYPE = 4, ctypes.c_int32


class Longs(Pointer):
    SIZE, CTYPE = 8, ctypes.c_int64


class Field:
    def __init__(self, record: type, name: str, annotation: object, offset: int) -> None:
        self.offset = offset
        self._array = vars(record).get(name)
        self.is_inline = name in vars(record)
        self._title, self._annotation = f"{record.__name__}.{name}", annotation
        self._names = {"int": int}, vars(sys.modules[record.__module__])

    @cached_property
    def type(self) -> Any:
        """Looked up late, because records refer to each other."""
        kind = self._annotation
        if isinstance(kind, str):
            kind = next((names[kind] for names in self._names if kind in names), None)
        if kind is not int and not is_reference(kind):
            raise TypeError(
                f"{self._title}: a field is an int, a pointer or a record, not {self._annotation}"
            )
        if self.is_inline and kind is not self._array.__class__:
            raise TypeError(f"{self._title}: its elements are not those of {self._annotation}")
        return kind

    def __get__(self, record: "Record | None", owner: object) -> Any:
        if record is None:
            return self
        address = record.address + self.offset
        return self.type(address if self.is_inline else ctypes.c_int64.from_address(address).value)

    def __set__(self, record: "Record", value: "int | Reference") -> None:
        raw = value.address if isinstance(value, Reference) else value
        ctypes.c_int64.from_address(record.address + self.offset).value = raw


class Record(Reference):
    """A struct, declared like a dataclass. A field takes eight bytes, unless it is an inline array."""

    FIELDS: ClassVar[dict[str, Field]]

    @override
    def __init_subclass__(cls) -> None:
        if cls.__bases__ != (Record,):
            raise TypeError(f"{cls.__name__}: a record cannot inherit fields")
        cls.FIELDS = {}
        offset, alignment = 0, 8
        for name, annotation in inspect.get_annotations(cls).items():
            array: Any = vars(cls).get(name)
            if name in vars(cls):
                if not isinstance(array, Pointer) or not isinstance(array.owner, int):
                    raise TypeError(f"{cls.__name__}.{name}: a field starts as zero, and has no default")
                alignment = 32
                offset = -(-offset // alignment) * alignment
            cls.FIELDS[name] = Field(cls, name, annotation, offset)
            setattr(cls, name, cls.FIELDS[name])
            offset += 8 if array is None else -(-array.owner * array.SIZE // 8) * 8
        cls.SIZE = -(-offset // alignment) * alignment

    @classmethod
    def of(cls, **values: "int | Reference") -> Self:
        """A new record, which keeps alive what its fields point to."""
        record = cls.new()
        for name, value in values.items():
            cls.FIELDS[name].__set__(record, value)
        record.owner = (record.owner, values)
        return record

    @classmethod
    def table(cls, rows: list[dict[str, int]]) -> Self:
        """Consecutive records, of a type without inline arrays."""
        if unknown := set().union(*rows) - cls.FIELDS.keys():
            raise TypeError(f"{cls.__name__} has no field {min(unknown)}")
        values = Longs.holding([row.get(name, 0) for row in rows for name in cls.FIELDS])
        return cls(values.address, values)


def lanes(mask: int) -> Iterator[int]:
    while mask > 0:
        yield lowest(mask)
        mask &= mask - 1


def lowest(mask: int) -> int:
    """The position of the lowest set bit."""
    return (mask & -mask).bit_length() - 1


def count_ones(mask: int) -> int:
    return mask.bit_count()


def fill_bytes(address: int, value: int, count: int) -> None:
    ctypes.memset(address, value, count)


def copy_bytes(target: int, source: int, count: int) -> None:
    ctypes.memmove(target, source, count)


def invoke(code: int, *arguments: "int | Reference") -> int:
    """Calls the machine code at an address."""
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(arguments))
    return int(signature(code)(*(a.address if isinstance(a, Reference) else a for a in arguments)))


def lane_numbers() -> Lanes:
    raise TypeError("Lanes exist only inside routines")
