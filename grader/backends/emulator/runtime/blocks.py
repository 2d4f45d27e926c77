"""Sets up blocks. One that has ended is used again for the next."""

from grader.backends.emulator.addresses import SHARED_SLOT_BITS, SHARED_SLOTS, SHARED_WINDOW
from grader.backends.emulator.native import LANES, Bytes, fill_bytes, inlined, routine
from grader.backends.emulator.runtime.events import allocate
from grader.backends.emulator.runtime.frames import open_frame
from grader.backends.emulator.runtime.state import (
    BARRIERS,
    Barrier,
    Block,
    Copy,
    Launch,
    Region,
    Space,
    Warp,
)

PADDING = 32
"""Readable bytes after a region's data, so that eight words can be loaded from any of its elements."""
_BYTES_PER_INSTRUCTION = 1024


@inlined
def _new_shared_array(launch: Launch, slot: int) -> Region:
    region = Region(allocate(launch, Region.SIZE))
    region.start = SHARED_WINDOW + ((2 * slot + 1) << (SHARED_SLOT_BITS - 1))
    region.space = Space.SHARED
    region.size = launch.shared_sizes[slot]
    region.readable = region.size + PADDING
    region.data = Bytes(allocate(launch, region.readable))
    region.flags = Bytes(allocate(launch, region.size))
    return region


@routine
def _new_block(launch: Launch) -> Block:
    block = Block(allocate(launch, Block.SIZE))
    block.launch = launch
    block.barriers = Barrier(allocate(launch, BARRIERS * Barrier.SIZE))
    block.warps = Warp(allocate(launch, launch.warps * Warp.SIZE))
    for slot in range(SHARED_SLOTS):
        region = _new_shared_array(launch, slot) if slot < launch.shared_arrays else launch.nowhere
        block.shared[slot] = region.address
    for thread in range(launch.threads):
        warp = block.warps + thread // LANES
        lane = thread % LANES
        warp.launch = launch
        warp.block = block
        warp.index = thread // LANES
        warp.present |= 1 << lane
        warp.thread_index[lane] = thread % launch.block[0]
        warp.thread_index[LANES + lane] = thread // launch.block[0] % launch.block[1]
        warp.thread_index[2 * LANES + lane] = thread // launch.block[0] // launch.block[1]
    return block


@routine
def start_block(launch: Launch) -> Block:
    block = launch.spare_blocks or _new_block(launch)
    launch.spare_blocks = block.next
    block.next = Block(0)
    block.index = launch.started
    launch.started += 1
    launch.fuel_at_last_start = launch.fuel
    block.coordinates[0] = block.index % launch.grid[0]
    block.coordinates[1] = block.index // launch.grid[0] % launch.grid[1]
    block.coordinates[2] = block.index // launch.grid[0] // launch.grid[1]
    block.live_warps = (1 << launch.warps) - 1
    block.born = block.fenced = block.spun = 0
    block.changes_seen = block.stuck_at = -1
    for slot in range(launch.shared_arrays):
        region = Region(block.shared[slot])
        region.unset = region.size
        region.published = False
        fill_bytes(region.data.address, launch.filler, region.size)
        fill_bytes(region.flags.address, 0, region.size)
    launch.fuel -= launch.shared_bytes // _BYTES_PER_INSTRUCTION
    for index in range(launch.warps):
        warp = block.warps + index
        warp.live = warp.present
        warp.spinning = False
        warp.copies = Copy(0)
        open_frame(warp, launch.kernel, warp.present, 0)
    return block
