"""Reads of memory that nothing has written. A value counts as set if its first byte is, so padding is free."""

from grader.backends.emulator.native import Bytes, Words, count_ones, inlined, lanes, routine
from grader.backends.emulator.runtime import transfer
from grader.backends.emulator.runtime.events import Event, mix, report_once
from grader.backends.emulator.runtime.state import Access

_WORD_IS_SET = 0x01010101


@inlined
def _report(access: Access, lane: int, offset: int) -> None:
    report_once(access.warp, Event.UNSET_READ, mix(access.place, access.region.start), lane, offset, 0)


@routine
def on_load(access: Access) -> None:
    width = access.site.width
    offsets = access.offsets
    for component in range(access.site.components):
        origin = access.origin + component * width
        flags = access.region.flags + origin
        for lane in lanes(access.mask):
            if not flags[offsets[lane]]:
                _report(access, lane, origin + offsets[lane])
                if access.launch.lucky:
                    transfer.write(transfer.in_data(access, component, lane), width, 0)


@routine
def on_atomic(access: Access) -> None:
    for lane in lanes(access.mask):
        offset = access.origin + access.offsets[lane]
        if not access.region.flags[offset]:
            if not access.site.blind:
                _report(access, lane, offset)
            if access.launch.lucky:
                transfer.write(transfer.in_memory(access, lane), access.site.width, 0)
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
