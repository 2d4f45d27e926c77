"""Threads that spin for ever. Proving it at once saves running out the whole budget."""

from grader.backends.emulator.native import LANES, Longs, inlined, lanes, routine
from grader.backends.emulator.runtime.events import mix
from grader.backends.emulator.runtime.state import Block, Frame

_TURNS = 64
"""Between two looks at a block, which keeps the check cheap."""


@inlined
def _mix_memory(hashed: int, address: int, size: int) -> int:
    for index in range(size // 8):
        hashed = mix(hashed, Longs(address)[index])
    return hashed


@routine
def _fingerprint(block: Block) -> int:
    """Of all that is private to the block's threads."""
    hashed = block.launch.changes
    for index in lanes(block.live_warps):
        warp = block.warps + index
        hashed = _mix_memory(mix(hashed, warp.live), warp.keys.address, 4 * LANES)
        rest = warp.live
        for lane in lanes(warp.live):
            frame = Frame(warp.frames[lane] if rest >> lane & 1 else 0)
            rest &= ~warp.frames.lanes.equal(frame.address)
            while frame:
                hashed = _mix_memory(hashed, frame.registers.address, frame.function.frame_bytes)
                hashed = _mix_memory(hashed, frame.local.data.address, LANES * frame.local.size)
                frame = frame.caller
    return hashed


@routine
def on_fruitless_turn(block: Block) -> None:
    """The block has spun, memory has not changed since its last turn, and no other block can start."""
    launch = block.launch
    block.fruitless_turns += 1
    if block.fruitless_turns % _TURNS:
        return
    fingerprint = _fingerprint(block)
    block.stuck_at = launch.changes if fingerprint == block.fingerprint else -1
    block.fingerprint = fingerprint
    other = launch.first
    while other and other.stuck_at == launch.changes:
        other = other.next
    if block.stuck_at == launch.changes and not other:
        launch.fuel = min(launch.fuel, -1)
