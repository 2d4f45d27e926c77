"""Global memory: allocations, the table that finds them, and a program's variables."""

import mmap
from collections import deque

import numpy as np
from numpy.typing import NDArray

from grader.backends.emulator import addresses
from grader.backends.emulator.explain.names import source_name
from grader.backends.emulator.lowering.layout import function_address
from grader.backends.emulator.native import Longs
from grader.backends.emulator.program import Program
from grader.backends.emulator.ptx import TYPE_BITS, Variable
from grader.backends.emulator.runtime.blocks import PADDING
from grader.backends.emulator.runtime.state import Region, Space
from grader.backends.records import POISON_BYTE

_SPREAD = 64
"""The first allocations are this many slots apart, so that even a wild index is nearest to its own array."""
_ROUNDS = (0, 32, 16, 48, *(start for start in range(_SPREAD) if start % 16))


class Allocation:
    """Starts unset. What is written through `bytes` stays so until `mark_set`."""

    def __init__(self, address: int, size: int, buffer: mmap.mmap | None = None) -> None:
        self.address, self.size = address, size
        memory = (
            np.empty(size + PADDING, np.uint8) if buffer is None else np.frombuffer(buffer, np.uint8, size)
        )
        memory.fill(POISON_BYTE)
        self.bytes: NDArray[np.uint8] = memory[:size]
        self._flags = np.zeros(size, np.bool_)
        self.region = Region.of(
            start=address,
            size=size,
            data=memory.ctypes.data,
            readable=len(memory),
            flags=self._flags.ctypes.data,
            unset=size,
        )
        self.name = ""
        self.dtype: str | None = None
        self.shape: tuple[int, ...] | None = None
        self.symbol = ""
        """That of a `__device__` or `__constant__` variable."""
        self.on_heap = False
        """Whether device code made it, with malloc."""

    def describe(self, name: str, dtype: str | None = None, shape: tuple[int, ...] | None = None) -> None:
        self.name, self.dtype, self.shape = name, dtype, shape
        self.region.element = np.dtype(dtype).itemsize if dtype else 0

    def is_set(self, offset: int, size: int) -> NDArray[np.bool_]:
        return self._flags[offset : offset + size].copy()

    def mark_set(self, offset: int, size: int, flags: NDArray[np.bool_] | bool = True) -> None:
        part = self._flags[offset : offset + size]
        before = np.count_nonzero(part)
        part[:] = flags
        self.region.unset += int(before - np.count_nonzero(part))


class GlobalMemory:
    def __init__(self) -> None:
        self.table = Longs.new(addresses.GLOBAL_SLOTS)
        self.live: dict[int, Allocation] = {}
        self.freed: dict[int, str] = {}
        """Names, by slot."""
        self._fresh = 0
        self._reusable: deque[int] = deque()
        self._variables: dict[tuple[Program, str], Allocation] = {}

    def next_address(self) -> int:
        """Where the next allocation will be. Freed addresses are used again only when no others are left."""
        if self._fresh < addresses.GLOBAL_SLOTS:
            lap, position = divmod(self._fresh, addresses.GLOBAL_SLOTS // _SPREAD)
            return addresses.global_address(_SPREAD * position + _ROUNDS[lap])
        if not self._reusable:
            raise MemoryError(f"the emulator holds at most {addresses.GLOBAL_SLOTS} allocations at once")
        return addresses.global_address(self._reusable[0])

    def allocate(
        self,
        size: int,
        name: str = "",
        dtype: str | None = None,
        shape: tuple[int, ...] | None = None,
        buffer: mmap.mmap | None = None,
        address: int | None = None,
    ) -> Allocation:
        """`buffer` is memory shared with a host process. `address`, if given, must be `next_address()`."""
        if size > addresses.LARGEST_ALLOCATION:
            raise MemoryError("the emulator's allocations are smaller than 2 GiB")
        if address not in (None, self.next_address()):
            raise ValueError("an allocation can only be placed at next_address()")
        allocation = Allocation(self.next_address(), size, buffer)
        allocation.describe(name, dtype, shape)
        if self._fresh < addresses.GLOBAL_SLOTS:
            self._fresh += 1
        else:
            del self.freed[self._reusable.popleft()]
        slot = addresses.global_slot(allocation.address)
        self.live[slot], self.table[slot] = allocation, allocation.region.address
        return allocation

    def free(self, allocation: Allocation) -> None:
        slot = addresses.global_slot(allocation.address)
        self.freed[slot] = self.live.pop(slot).name
        self.table[slot] = 0
        self._reusable.append(slot)

    def find(self, address: int) -> Allocation | None:
        """The allocation that holds an address, or that starts there if it is empty."""
        found = self.live.get(addresses.global_slot(address))
        return found if found and 0 <= address - found.address < max(found.size, 1) else None

    def copy(self, dst: Allocation, dst_offset: int, src: Allocation, src_offset: int, size: int) -> None:
        dst.bytes[dst_offset : dst_offset + size] = src.bytes[src_offset : src_offset + size]
        dst.mark_set(dst_offset, size, src.is_set(src_offset, size))

    def variable(self, program: Program, name: str) -> Allocation:
        """A `__device__` or `__constant__` variable, by its symbol or source name. Raises KeyError."""
        variables = program.module.variables
        variable = variables.get(name) or next(
            (v for v in variables.values() if source_name(v.name) == name), None
        )
        if variable is None or variable.space == "shared":
            raise KeyError(name)
        return self._variables.get((program, variable.name)) or self._instantiate(program, variable)

    def _instantiate(self, program: Program, variable: Variable) -> Allocation:
        allocation = self._variables[program, variable.name] = self.allocate(
            variable.size, source_name(variable.name)
        )
        allocation.symbol = variable.name
        allocation.region.space = Space.CONSTANT if variable.space == "const" else Space.GLOBAL
        allocation.region.element = 0 if variable.is_array else TYPE_BITS.get(variable.type, 0) // 8
        contents = bytearray(variable.initial.ljust(variable.size, b"\0"))
        for entry in variable.relocations:
            name = entry.target.name
            is_code = name in program.module.functions
            target = (
                function_address(program.module, name) if is_code else self.variable(program, name).address
            )
            pointer = ((target + entry.target.offset) >> entry.shift).to_bytes(8, "little")
            contents[entry.offset : entry.offset + entry.size] = pointer[: entry.size]
        allocation.bytes[:] = np.frombuffer(contents, np.uint8)
        allocation.mark_set(0, variable.size)
        return allocation
