"""The pieces of memory that the runtime knows, and who may touch them."""

import bisect
import mmap
from typing import Literal

import numpy as np
from msgspec import Struct

from grader.backends.emulator import Allocation
from grader.backends.host.channel import WINDOW_BYTES, WORD_MASK, Channel, Garbled, Order, whole_pages
from grader.backends.host.places import Frames, mark
from grader.backends.host.runtime.hardware import Hardware
from grader.backends.records import Array, Values

Space = Literal["device", "managed", "pinned", "symbol", "host"]
"""`host` is an array of the caller's. The program's other host memory is no region."""

ARENA_BYTES = 4 << 30
GUARD_BYTES = 1 << 20
NEAR_BYTES = 1 << 30
OPEN, CLOSED = mmap.PROT_READ | mmap.PROT_WRITE, 0


class Region(Struct, eq=False):
    space: Space
    address: int
    bytes: Values
    name: str
    allocation: Allocation | None = None
    frames: Frames = ()
    """Where the student's code made it. Empty for the caller's."""
    array: Array | None = None
    """The argument that it is, or holds a copy of."""
    freed_at: Frames | None = None
    margin: Values | None = None
    """The zeros before a host array on its first page, where a stray write does not fault."""

    @property
    def is_shared(self) -> bool:
        """Both processes have it mapped."""
        return self.space in ("managed", "pinned", "host")

    def holds(self, address: int, size: int) -> bool:
        return self.freed_at is None and self.address <= address <= self.address + self.bytes.size - size

    def view(self, address: int, size: int) -> Values:
        return self.bytes[address - self.address :][:size]


class Memory:
    def __init__(self, channel: Channel, hardware: Hardware) -> None:
        self._channel, self._hardware = channel, hardware
        self._regions: list[Region] = []
        self._arena_used = WINDOW_BYTES
        self._count = 0
        self.live: dict[int, Region] = {}
        self.live_bytes = 0

    def arena_has_room(self, size: int) -> bool:
        return self._arena_used + whole_pages(size) <= self._channel.arena.size

    def allocate(self, space: Space, size: int, frames: Frames, name: str = "") -> Region:
        """Managed and pinned memory has the same address in the student's process as on the device."""
        self._count += 1
        name = name or mark(frames, self._count)
        offset = None if space == "device" else self._reserve(size)
        shared = None if offset is None else self._channel.arena[offset:][:size]
        allocation = self._hardware.allocate(size, name, shared)
        if offset is not None:
            self._map(allocation.address, size, offset)
        return self.add(Region(space, allocation.address, allocation.bytes, name, allocation, frames))

    def host_array(self, array: Array, size: int, lucky: bool) -> Region:
        """It ends where its last page does, so that host code faults on the very next element."""
        span = whole_pages(size) + 2 * GUARD_BYTES
        offset = self._reserve(span)
        start = self._map(0, span, offset)
        end = start + span - GUARD_BYTES
        if not lucky:
            self.protect(start, GUARD_BYTES, CLOSED)
            self.protect(end, GUARD_BYTES, CLOSED)
        pages = self._channel.arena[offset + GUARD_BYTES :][: whole_pages(size)]
        margin, data = np.split(pages, [pages.size - size])
        return self.add(Region("host", end - size, data, array.name, array=array, margin=margin))

    def add(self, region: Region) -> Region:
        bisect.insort(self._regions, region, key=lambda it: it.address)
        self.live[region.address] = region
        self.live_bytes += region.bytes.size
        return region

    def free(self, region: Region, frames: Frames) -> None:
        self.live_bytes -= self.live.pop(region.address).bytes.size
        if region.is_shared:
            self._channel.order(Order.UNMAP, region.address, region.bytes.size)
        self._hardware.free(region.address)
        # Its size is still worth knowing, but its contents need not be held.
        region.bytes, region.freed_at = np.broadcast_to(np.uint8(0), region.bytes.size), frames
        region.allocation = None

    def identify(self, region: Region, array: Array) -> None:
        if region.array is None and region.allocation:
            region.array = array
            self._hardware.describe(region.allocation, array)

    def near(self, address: int) -> Region | None:
        """The region, live or freed, that an address is in or has strayed from."""
        after = bisect.bisect(self._regions, address, key=lambda it: it.address)
        for region in reversed(self._regions[max(0, after - 1) : after + 1]):
            if region.address <= address < region.address + region.bytes.size:
                return region
        for region in self._regions[max(0, after - 1) : after + 1]:
            slack = GUARD_BYTES if region.space == "host" else NEAR_BYTES
            if region.address - slack <= address < region.address + region.bytes.size + slack:
                return region
        return None

    def all(self) -> list[Region]:
        return self._regions

    def read_into(self, target: Values, address: int) -> None:
        """From anywhere that holds all of it."""
        region = self.near(address)
        if region and region.holds(address, target.size):
            target[:] = region.view(address, target.size)
        else:
            self._channel.read_into(target, address)

    def write_to_host(self, address: int, data: Values) -> None:
        region = self.near(address)
        if region and region.is_shared and region.holds(address, data.size):
            region.view(address, data.size)[:] = data
        else:
            self._channel.write(address, data)

    def protect(self, address: int, size: int, access: int) -> None:
        start = address - address % mmap.PAGESIZE
        self._channel.order(Order.PROTECT, start, address + size - start, access)

    def _reserve(self, size: int) -> int:
        offset, self._arena_used = self._arena_used, self._arena_used + whole_pages(size)
        return offset

    def _map(self, address: int, size: int, offset: int) -> int:
        mapped = self._channel.order(Order.MAP, address, size, offset)
        if mapped == WORD_MASK or (address and mapped != address):
            raise Garbled
        return mapped
