"""What the race check remembers of each cell of memory.

A cell is as wide as the narrowest access to its region. It keeps three stamps: the last write, the last
read, and of all other accesses the one furthest away (another block, else another warp, else another lane).
That is enough to find a race between barriers whichever thread ran first.
"""

from grader.backends.emulator.native import LANES, Longs, Words, inlined, lowest, routine
from grader.backends.emulator.runtime.events import allocate
from grader.backends.emulator.runtime.state import Block, Launch, Region, Space

# The fields of a stamp. Time is on top, so stamps compare by age, and 0 is older than any.
THREAD = (1 << 10) - 1
STRENGTH_SHIFT = 10
AGREED = 1 << 13
"""On a write: other threads stored the same value. On a read: the reader had made sure of the value."""
WRITE = 1 << 14
PLACE_SHIFT = 15
PLACES = 1 << 16
TIME_SHIFT = 31


@inlined
def strength_of(stamp: int) -> int:
    return (stamp >> STRENGTH_SHIFT) & 7


@inlined
def oldest_relevant(block: Block, region: Region) -> int:
    """Other blocks cannot see shared memory, so there a barrier settles everything before it."""
    return block.barrier_time << TIME_SHIFT if region.space == Space.SHARED else 1


@routine
def block_at(launch: Launch, time: int) -> int:
    low = 0
    high = launch.turn_count
    while high - low > 1:
        middle = (low + high) >> 1
        if launch.turns[2 * middle] <= time:
            low = middle
        else:
            high = middle
    return launch.turns[2 * low + 1]


@inlined
def is_from(block: Block, stamp: int) -> int:
    time = stamp >> TIME_SHIFT
    return time >= block.resumed or (time >= block.born and block_at(block.launch, time) == block.index)


@inlined
def _distance(block: Block, since: int, earlier: int, stamp: int) -> int:
    if earlier < since:
        return 0
    if not is_from(block, earlier):
        return 3
    if earlier >> TIME_SHIFT < block.barrier_time:
        return 0
    apart = (earlier ^ stamp) & THREAD
    return (apart != 0) + (apart >= LANES)


@inlined
def displace(block: Block, since: int, other: Longs, earlier: int, stamp: int) -> None:
    """`stamp` takes the place of `earlier`, which is kept if it is the furthest away."""
    distance = _distance(block, since, earlier, stamp)
    if distance and distance >= _distance(block, since, other[0], stamp):
        other[0] = earlier


@inlined
def remember_read(block: Block, region: Region, since: int, cell: int, stamp: int) -> None:
    displace(block, since, region.others + cell, region.reads[cell], stamp)
    region.reads[cell] = stamp


@inlined
def ensure_cells(launch: Launch, region: Region, size: int) -> None:
    if not region.writes or size < 1 << region.cell_shift:
        _refine(launch, region, lowest(size))


@routine
def _refine(launch: Launch, region: Region, shift: int) -> None:
    """Pages that are never written take no memory, so an input costs no write stamps."""
    cells = (region.size >> shift) + 1
    writes = Longs(allocate(launch, 8 * cells))
    reads = Longs(allocate(launch, 8 * cells))
    others = Longs(allocate(launch, 8 * cells))
    co_writers = Words(allocate(launch, 4 * cells))
    for cell in range(cells if region.writes else 0):
        coarse = cell >> (region.cell_shift - shift)
        if region.writes[coarse] | region.reads[coarse] | region.others[coarse]:
            writes[cell] = region.writes[coarse]
            reads[cell] = region.reads[coarse]
            others[cell] = region.others[coarse]
            co_writers[cell] = region.co_writers[coarse]
    region.writes = writes
    region.reads = reads
    region.others = others
    region.co_writers = co_writers
    region.cell_shift = shift
