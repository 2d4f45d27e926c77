"""Moves the data of an access that has been found valid."""

from grader.backends.emulator.native import (
    LANES,
    Bytes,
    Longs,
    Shorts,
    Words,
    inlined,
    invoke,
    lanes,
    routine,
)
from grader.backends.emulator.runtime.blocks import PADDING
from grader.backends.emulator.runtime.state import Access


@inlined
def read(address: int, width: int) -> int:
    if width == 4:
        return Words(address)[0]
    if width == 8:
        return Longs(address)[0]
    return Shorts(address)[0] if width == 2 else Bytes(address)[0]


@inlined
def write(address: int, width: int, value: int) -> None:
    if width == 4:
        Words(address)[0] = value
    elif width == 8:
        Longs(address)[0] = value
    elif width == 2:
        Shorts(address)[0] = value
    else:
        Bytes(address)[0] = value


@inlined
def in_memory(access: Access, lane: int) -> int:
    return access.region.data.address + access.origin + access.offsets[lane]


@inlined
def in_data(access: Access, component: int, lane: int) -> int:
    return access.data.address + (LANES * component + lane) * access.site.width


@inlined
def load(access: Access) -> None:
    pattern = access.pattern
    region = access.region
    is_word = access.site.width == access.site.size == 4
    if (
        is_word
        and pattern.compact
        and not access.part
        and access.origin + pattern.high + PADDING <= region.readable
    ):
        start = Words(region.data.address + access.origin)
        Words(access.data.address).lanes = start.pick(pattern.group_offsets, pattern.picks.lanes)
    else:
        _gather(access)


@routine
def _gather(access: Access) -> None:
    """Idle lanes of a whole request point at valid memory, so they need no mask."""
    width = access.site.width
    for component in range(access.site.components):
        start = access.region.data.address + access.origin + component * width
        row = in_data(access, component, 0)
        if width == 4 and not access.part:
            Words(row).lanes = Words(start).gather(access.offsets.lanes)
        else:
            offsets = access.offsets
            for lane in lanes(access.mask):
                write(row + lane * width, width, read(start + offsets[lane], width))


@routine
def store(access: Access, mask: int) -> None:
    width = access.site.width
    offsets = access.offsets
    for component in range(access.site.components):
        start = access.region.data.address + access.origin + component * width
        row = in_data(access, component, 0)
        if width == 4:
            for lane in lanes(mask):
                Words(start + offsets[lane])[0] = Words(row)[lane]
        else:
            for lane in lanes(mask):
                write(start + offsets[lane], width, read(row + lane * width, width))


@routine
def is_silent(access: Access, lane: int) -> int:
    """Whether a lane stores what memory holds already."""
    width = access.site.width
    for component in range(access.site.components):
        held = read(in_memory(access, lane) + component * width, width)
        if held != read(in_data(access, component, lane), width):
            return False
    return True


@inlined
def update(access: Access, lane: int) -> int:
    """Carries out one lane's atomic. Whether it changed memory."""
    width = access.site.width
    address = in_memory(access, lane)
    old = read(address, width)
    first = read(in_data(access, 1, lane), width)
    second = read(in_data(access, 2, lane), width)
    write(address, width, invoke(access.site.combine, old, first, second))
    write(in_data(access, 0, lane), width, old)
    return read(address, width) != old
