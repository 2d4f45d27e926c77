"""A job's arrays on the GPU, each between two guard zones."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pycuda.driver as cuda
from msgspec.structs import replace

from grader.backends.arguments import modified_input, overrun
from grader.backends.records import GUARD_BYTES, POISON_BYTE, Array, Values, poison
from grader.backends.wire import raw
from grader.findings import Finding

PIECE_BYTES = 64 << 20
ARENA_BYTES = 4 << 20
ALIGNMENT = 512


class Memory(Protocol):
    """Starts out as poison."""

    address: int

    def write(self, address: int, data: Values) -> None: ...

    def read(self, address: int, size: int) -> Values: ...


class Allocation:
    """For one array of a large or timed job."""

    def __init__(self, size: int) -> None:
        self._memory, self._size = cuda.mem_alloc(size), size
        self.address = int(self._memory)
        cuda.memset_d8(self._memory, POISON_BYTE, size)

    def write(self, address: int, data: Values) -> None:
        cuda.memcpy_htod(address, data)

    def read(self, address: int, size: int) -> Values:
        data = np.empty(size, np.uint8)
        cuda.memcpy_dtoh(data, address)
        return data

    def free(self) -> None:
        cuda.memset_d8(self._memory, POISON_BYTE, self._size)
        self._memory.free()


class Arena:
    """For all the arrays of a small job, which are laid out and checked in a copy on the host.

    When several graders share the GPU, each call to the driver waits for its turn. So a job makes
    only three: the copy in, the launch and the copy out.
    """

    def __init__(self) -> None:
        self._memory = cuda.mem_alloc(ARENA_BYTES)
        self.address = int(self._memory)
        self._image = cuda.pagelocked_empty(ARENA_BYTES, np.uint8)
        self._used = self._stale = ARENA_BYTES

    def place(self, arrays: Sequence[Array]) -> list["GuardedArray"]:
        starts = np.cumsum([0, *map(footprint, arrays)]).tolist()
        self._stale, self._used = max(self._used, starts[-1]), starts[-1]  # Nothing of the last job stays.
        self._image[: self._stale] = POISON_BYTE
        placed = [GuardedArray(array, self, start) for array, start in zip(arrays, starts, strict=False)]
        cuda.memcpy_htod_async(self._memory, self._image[: self._stale])
        return placed

    def fetch(self) -> None:
        """Takes effect by the next synchronisation."""
        cuda.memcpy_dtoh_async(self._image[: self._used], self._memory)

    def write(self, address: int, data: Values) -> None:
        self._image[address - self.address :][: data.size] = data

    def read(self, address: int, size: int) -> Values:
        return np.array(self._image[address - self.address :][:size])


def footprint(array: Array) -> int:
    return 2 * GUARD_BYTES + -(-array.nbytes // ALIGNMENT) * ALIGNMENT


class GuardedArray:
    """The poison on both sides shows writes and spoils reads."""

    def __init__(self, array: Array, memory: Memory, offset: int = 0) -> None:
        self.array, self._memory, self.size = array, memory, array.nbytes
        self.address = memory.address + offset + GUARD_BYTES
        self.fill()

    def fill(self) -> None:
        array, memory = self.array, self._memory
        if array.start is None:
            piece = np.full(
                min(self.size, PIECE_BYTES) // np.dtype(array.dtype).itemsize, poison(array.dtype)
            )
            for start in range(0, self.size, PIECE_BYTES):
                memory.write(self.address + start, raw(piece)[: self.size - start])
        elif self.size:
            memory.write(self.address, raw(array.start))

    def download(self) -> Values:
        return self._read(0, self.size).view(self.array.dtype).reshape(self.array.shape)

    def _read(self, offset: int, size: int) -> Values:
        return self._memory.read(self.address + offset, size) if size else np.empty(0, np.uint8)

    def overrun(self) -> Finding | None:
        width = np.dtype(self.array.dtype).itemsize
        for offset in (self.size, -GUARD_BYTES):
            touched = self._read(offset, GUARD_BYTES) != POISON_BYTE
            if touched.any():
                found = overrun(self.array, (offset + int(touched.argmax())) // width, "the kernel wrote")
                return replace(found, hint="Does each thread check its index?")
        return None

    def modification(self) -> Finding | None:
        width = np.dtype(self.array.dtype).itemsize
        for start in range(0, self.size if self.array.role == "input" else 0, PIECE_BYTES):
            piece = self._read(start, min(PIECE_BYTES, self.size - start)).view(self.array.dtype)
            if found := modified_input(self.array, piece, start // width):
                return found
        return None
