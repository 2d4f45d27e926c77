"""Reads of shared memory that have not been stamped on their cells yet.

A read matters only if a write to the same place follows before the next barrier. In most kernels none does,
so a read is merely noted here, and the barrier throws the notes away.
"""

from grader.backends.emulator.checks import shadow
from grader.backends.emulator.native import LANES, inlined, lanes, routine
from grader.backends.emulator.runtime.state import ALL_LANES, Access, Block

CAPACITY = 1 << 14


@inlined
def append(access: Access, stamp: int) -> None:
    launch = access.launch
    if launch.logged == CAPACITY:
        flush(access.warp.block)
    entry = launch.log + launch.logged
    launch.logged += 1
    entry.region = access.region
    entry.pattern = access.pattern
    entry.origin = access.origin
    entry.stamp = stamp
    access.pattern.logged = True


@routine
def flush(block: Block) -> None:
    launch = block.launch
    since = block.barrier_time << shadow.TIME_SHIFT
    for index in range(launch.logged):
        entry = launch.log + index
        region = entry.region
        size = entry.pattern.key >> LANES
        shadow.ensure_cells(launch, region, size)
        for lane in lanes(entry.pattern.key & ALL_LANES):
            first = (entry.origin + entry.pattern.deltas[lane]) >> region.cell_shift
            for cell in range(first, first + (size >> region.cell_shift)):
                shadow.remember_read(block, region, since, cell, entry.stamp + lane)
    launch.logged = 0
