"""Reads of memory that nothing has written."""

from grader.backends.emulator.native import Bytes, Words, count_ones, lanes, routine
from grader.backends.emulator.runtime import transfer
from grader.backends.emulator.runtime.events import Event, mix, report_once
from grader.backends.emulator.runtime.state import Access, Space

_WORD_IS_SET = 0x01010101
_LONG_IS_SET = 0x0101010101010101


@routine
def _on_unset_value(access: Access, lane: int, offset: int, value: int) -> None:
    """`value` is where the bytes that were read now lie."""
    site = access.site
    flags = access.region.flags + offset
    # With -G, structs are copied between local variables word by word, unused members and all.
    is_moved = access.region.space == Space.LOCAL and site.only_moved
    if not is_moved and not site.blind:
        cause = mix(mix(access.place, access.region.start), flags[0])
        report_once(access.warp, Event.UNSET_READ, cause, lane, offset, flags[0])
    if access.launch.lucky:
        for byte in range(site.width):
            Bytes(value)[byte] *= flags[byte]


@routine
def on_load(access: Access) -> None:
    width = access.site.width
    offsets = access.offsets
    all_set = _LONG_IS_SET >> (64 - 8 * width)
    for component in range(access.site.components):
        origin = access.origin + component * width
        flags = access.region.flags.address + origin
        suspects = access.mask
        if width == 4:
            suspects &= ~Words(flags).gather(offsets.lanes).equal(_WORD_IS_SET)
        for lane in lanes(suspects):
            if transfer.read(flags + offsets[lane], width) != all_set:
                _on_unset_value(
                    access, lane, origin + offsets[lane], transfer.in_data(access, component, lane)
                )


@routine
def on_atomic(access: Access) -> None:
    for lane in lanes(access.mask):
        offset = access.origin + access.offsets[lane]
        if not access.region.flags[offset]:
            _on_unset_value(access, lane, offset, transfer.in_memory(access, lane))
    on_store(access)


@routine
def on_store(access: Access) -> None:
    region = access.region
    flag = not access.site.unsets
    if flag and not region.unset:
        return
    size = access.site.size
    offsets = access.offsets
    start = region.flags.address + access.origin
    were_set = 0
    if size == 4:
        for lane in lanes(access.mask):
            word = Words(start + offsets[lane])
            were_set += count_ones(word[0])
            word[0] = flag * _WORD_IS_SET
    else:
        for lane in lanes(access.mask):
            flags = Bytes(start + offsets[lane])
            for byte in range(size):
                were_set += flags[byte]
                flags[byte] = flag
    region.unset += were_set - flag * size * count_ones(access.mask)
