"""Saves the registers that a segment has written. Doing it here keeps kernels small and quick to compile."""

from grader.backends.emulator.native import LANES, Bytes, Longs, Shorts, Words, inlined, lane_numbers, routine
from grader.backends.emulator.runtime.state import ROW, Frame, Segment


@inlined
def save(frame: Frame, scratch: Bytes, segment: Segment, mask: int) -> None:
    if mask != frame.members:
        _save_some_lanes(frame, scratch, segment, mask)
        return
    for index in range(segment.save_count):
        entry = segment.saves + index
        source = Words((frame.registers if entry.in_frame else scratch).address + entry.source)
        target = Words(frame.registers.address + entry.target)
        if entry.bits == 32:
            target.lanes = source.lanes
        elif entry.bits == 64:
            Longs(target.address).lanes = Longs(source.address).lanes
        else:
            _blend_other(source, target, entry.bits, mask)


@routine
def _save_some_lanes(frame: Frame, scratch: Bytes, segment: Segment, mask: int) -> None:
    """With bit operations, because masked stores are slow on some processors."""
    chosen = (lane_numbers() * 0 + mask) << (lane_numbers() ^ (LANES - 1)) >> (LANES - 1)
    for index in range(segment.save_count):
        entry = segment.saves + index
        source = Words((frame.registers if entry.in_frame else scratch).address + entry.source)
        target = Words(frame.registers.address + entry.target)
        if entry.bits == 32:
            target.lanes ^= (target.lanes ^ source.lanes) & chosen
        elif entry.bits == 64:
            Longs(target.address).lanes ^= (
                Longs(target.address).lanes ^ Longs(source.address).lanes
            ) & chosen
        else:
            _blend_other(source, target, entry.bits, mask)


@routine
def _blend_other(source: Words, target: Words, bits: int, mask: int) -> None:
    if bits == 1:
        target[0] ^= (target[0] ^ source[0]) & mask
    elif bits == 16:
        Shorts(target.address).lanes = Shorts(target.address).lanes.replace(
            mask, Shorts(source.address).lanes
        )
    else:
        for byte in range(bits * ROW // 32):
            if mask >> (8 * byte // bits) & 1:
                Bytes(target.address)[byte] = Bytes(source.address)[byte]
