"""A function's arrays on a real GPU, put there and fetched through the student's own process."""

import os
from enum import IntEnum
from typing import override

import numpy as np

from grader.backends.arguments import missing_constant, modified_input, overrun
from grader.backends.host.channel import WINDOW_BYTES, BadAddress, Channel, Order, pieces, whole_pages
from grader.backends.host.student import Stop
from grader.backends.records import FLUSH_BYTES, GUARD_BYTES, Array, Values, poison
from grader.backends.wire import raw
from grader.findings import Finding

Use = IntEnum(
    "Use",
    "ALLOCATE ALLOCATE_MANAGED FREE UPLOAD DOWNLOAD SYNCHRONIZE FIND_CONSTANT FORGET_ERROR CLEAR",
    start=0,
)


class CudaError(Exception):
    def __init__(self, status: int, text: str) -> None:
        self.status, self.text = status, text


def use(channel: Channel, what: Use, address: int = 0, size: int = 0) -> None:
    if status := channel.order(Order.USE_GPU, what, address, size):
        raise CudaError(status, channel.text())


def read_anywhere(channel: Channel, target: Values, address: int) -> None:
    if channel.is_readable(address):
        return channel.read_into(target, address)
    try:
        for piece in pieces(target.size):
            use(channel, Use.DOWNLOAD, address + piece.start, piece.stop - piece.start)
            target[piece] = channel.window[: piece.stop - piece.start]
    except CudaError as error:
        raise BadAddress(address) from error
    return None


def flush_cache(channel: Channel) -> None:
    use(channel, Use.ALLOCATE, 0, FLUSH_BYTES)
    filler = int(channel.window[:8].view(np.uint64)[0])
    use(channel, Use.CLEAR, filler, FLUSH_BYTES)
    use(channel, Use.FREE, filler)


def room_for(array: Array) -> int:
    return whole_pages(array.nbytes + 2 * GUARD_BYTES)


class Placed:
    """An array between two guard zones. It moves piece by piece, so that none is ever held twice."""

    def __init__(self, channel: Channel, array: Array, address: int) -> None:
        self._channel, self.array, self.address = channel, array, address
        self._size = array.nbytes
        self._guard = _poisoned(array, GUARD_BYTES)

    def fill(self) -> None:
        start = self.array.start
        unset = _poisoned(self.array, min(self._size, WINDOW_BYTES) if start is None else 0)
        for piece in pieces(self._size):
            self._put(piece.start, unset[: piece.stop - piece.start] if start is None else raw(start)[piece])
        if self.array.memory != "constant":
            self._put(-GUARD_BYTES, self._guard)
            self._put(self._size, self._guard)

    def fetch(self) -> Values:
        values = np.empty(self.array.shape, self.array.dtype)
        for piece in pieces(self._size):
            raw(values)[piece] = self._get(piece.start, piece.stop - piece.start)
        return values

    def damage(self) -> list[Finding]:
        found = [self._overrun(-GUARD_BYTES), self._overrun(self._size)]
        if self.array.role == "input":
            found.append(next(filter(None, map(self._change, pieces(self._size))), None))
        return list(filter(None, found))

    def free(self) -> None:
        use(self._channel, Use.FREE, self.address - GUARD_BYTES)

    def _change(self, piece: slice) -> Finding | None:
        after = self._get(piece.start, piece.stop - piece.start).view(self.array.dtype)
        return modified_input(self.array, after, piece.start // after.itemsize)

    def _overrun(self, offset: int) -> Finding | None:
        changed = np.flatnonzero(self._get(offset, GUARD_BYTES) != self._guard)
        if not changed.size:
            return None
        index = (offset + changed[0 if offset >= 0 else -1]) // np.dtype(self.array.dtype).itemsize
        return overrun(self.array, int(index), "the code wrote")

    def _put(self, offset: int, data: Values) -> None:
        self._channel.window[: data.size] = data
        use(self._channel, Use.UPLOAD, self.address + offset, data.size)

    def _get(self, offset: int, size: int) -> Values:
        use(self._channel, Use.DOWNLOAD, self.address + offset, size)
        return self._channel.window[:size]


class InArena(Placed):
    """Host memory that both processes see."""

    def __init__(self, channel: Channel, array: Array, arena: int, mapped_at: int, offset: int) -> None:
        super().__init__(channel, array, mapped_at + offset + GUARD_BYTES)
        self._arena, self._start = arena, WINDOW_BYTES + offset + GUARD_BYTES

    @override
    def free(self) -> None:
        """The next case uses the same room."""

    @override
    def _put(self, offset: int, data: Values) -> None:
        # Twice as fast as storing through the mapping, which faults on each new page.
        os.pwrite(self._arena, data.data, self._start + offset)

    @override
    def _get(self, offset: int, size: int) -> Values:
        return self._channel.arena[self._start + offset :][:size]


def allocate(channel: Channel, array: Array) -> Placed:
    use(channel, Use.ALLOCATE_MANAGED if array.memory == "managed" else Use.ALLOCATE, 0, room_for(array))
    return Placed(channel, array, int(channel.window[:8].view("u8")[0]) + GUARD_BYTES)


def find_constant(channel: Channel, array: Array) -> Placed:
    channel.put(array.name.encode() + b"\0")
    try:
        use(channel, Use.FIND_CONSTANT)
    except CudaError as error:
        raise Stop(missing_constant(array)) from error
    address, size = map(int, channel.window[:16].view("u8"))
    if size < array.nbytes:
        raise Stop(missing_constant(array))
    return Placed(channel, array, address)


def _poisoned(array: Array, size: int) -> Values:
    unset = poison(array.dtype)
    return raw(np.full(size // unset.itemsize, unset))
