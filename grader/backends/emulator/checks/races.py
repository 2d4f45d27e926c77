"""Races in shared and global memory: two threads use one cell, one of them writes, and nothing orders them.

Barriers and warp-level instructions are judged here. What they leave unordered goes to Python, which knows
about fences (`handovers`) and words the finding.
"""

from grader.backends.emulator.checks import read_log, shadow
from grader.backends.emulator.checks.shadow import AGREED, THREAD, TIME_SHIFT, WRITE, strength_of
from grader.backends.emulator.native import LANES, Longs, Words, copy_bytes, inlined, lanes, routine
from grader.backends.emulator.runtime.events import Event, allocate, ask, is_settled, mix, settle, tick
from grader.backends.emulator.runtime.state import Access, Block, Operation, Region, Space, Strength, Warp

_ATOMICS = (Strength.BLOCK_ATOMIC, Strength.ATOMIC, Strength.SETTLING)
_PAIRS = [
    *((a, b) for a in _ATOMICS for b in (*_ATOMICS, Strength.POLL, Strength.FLAG)),
    *((Strength.POLL, b) for b in (Strength.VOLATILE, Strength.FLAG)),
]
_COMPATIBLE = sum({1 << (8 * a + b) for pair in _PAIRS for a, b in (pair, pair[::-1])}) - (1 << 64)
"""A signed 64-bit table of the strengths that may meet without order."""
_CAUSE = (1 << TIME_SHIFT) - 1 - THREAD - AGREED
_FIRST_TURNS = 64


@routine
def begin_turn(block: Block) -> None:
    launch = block.launch
    count = launch.turn_count
    if not count or (count >= _FIRST_TURNS and not count & (count - 1)):
        turns = allocate(launch, 16 * max(2 * count, _FIRST_TURNS))
        copy_bytes(turns, launch.turns.address, 16 * count)
        launch.turns = Longs(turns)
    if not count or launch.turns[2 * count - 1] != block.index:
        launch.turns[2 * count] = block.resumed = tick(launch)
        launch.turns[2 * count + 1] = block.index
        launch.turn_count += 1
    if not block.born:
        block.born = block.resumed
        begin_epoch(block)


@routine
def begin_epoch(block: Block) -> None:
    """The whole block has met."""
    launch = block.launch
    block.barrier_time = tick(launch)
    launch.logged = 0
    for slot in range(launch.shared_arrays):
        region = Region(block.shared[slot])
        region.written_to = region.read_to = 0


@inlined
def is_compared(access: Access) -> int:
    return access.site.compared or (access.site.returned and access.warp.frame.compared)


@inlined
def strength(access: Access) -> int:
    site = access.site
    if site.strength != Strength.VOLATILE:
        return site.strength
    if site.operation == Operation.LOAD:
        return Strength.POLL if is_compared(access) else Strength.VOLATILE
    return Strength.FLAG if access.warp.block.fenced else Strength.VOLATILE


@inlined
def _stamp(access: Access) -> int:
    """That of lane 0."""
    moment = access.launch.time << TIME_SHIFT | access.place << shadow.PLACE_SHIFT
    return moment | strength(access) << shadow.STRENGTH_SHIFT | LANES * access.warp.index


@inlined
def _is_ordered(warp: Warp, earlier: int, lane: int) -> int:
    if not shadow.is_from(warp.block, earlier):
        return False
    time = earlier >> TIME_SHIFT
    other_warp = (earlier & THREAD) // LANES
    if time < warp.block.barrier_time or time < warp.warps_met[other_warp]:
        return True
    other_lane = earlier % LANES
    return other_warp == warp.index and (
        other_lane == lane or time < warp.synced or time < warp.lanes_met[LANES * lane + other_lane]
    )


@inlined
def _are_compatible(block: Block, earlier: int, stamp: int) -> int:
    if not (_COMPATIBLE >> (8 * strength_of(earlier) + strength_of(stamp))) & 1:
        return False
    is_scoped = strength_of(earlier) == Strength.BLOCK_ATOMIC or strength_of(stamp) == Strength.BLOCK_ATOMIC
    return not is_scoped or shadow.is_from(block, earlier)


@routine
def _check(access: Access, cell: int, earlier: int, stamp: int) -> None:
    warp = access.warp
    launch = access.launch
    if _are_compatible(warp.block, earlier, stamp) or _is_ordered(warp, earlier, stamp % LANES):
        return
    in_one_warp = shadow.is_from(warp.block, earlier) and (earlier ^ stamp) & THREAD < LANES
    cause = mix(mix(mix(0, access.region.start + in_one_warp), earlier & _CAUSE), stamp & _CAUSE)
    handover = mix(mix(0, earlier // LANES), stamp // LANES)
    if not is_settled(launch, cause) and not is_settled(launch, handover):
        other_block = shadow.block_at(launch, earlier >> TIME_SHIFT)
        access.conflict_offset = cell << access.region.cell_shift
        settle(launch, cause if ask(warp, Event.CONFLICT, earlier, stamp, other_block) else handover)


@inlined
def on_load(access: Access, space: int) -> None:
    region = access.region
    start = access.origin + access.pattern.low
    stop = access.origin + access.pattern.high + access.site.size
    region.read_from = min(region.read_from, start) if region.read_to else start
    region.read_to = max(region.read_to, stop)
    if start < region.written_to and region.written_from < stop:
        _check_reads(access)
    elif space == Space.SHARED:
        read_log.append(access, _stamp(access))
    else:
        _remember_reads(access)


@inlined
def _all_read_before(reads: Longs, origin: int, offsets: Words, mask: int, shift: int, stamp: int) -> int:
    for lane in lanes(mask):  # noqa: SIM110  A routine has no generators.
        if not 0 < reads[(origin + offsets[lane]) >> shift] < stamp:
            return False
    return True


@routine
def _remember_reads(access: Access) -> None:
    """Of global memory that nothing has written in this launch."""
    launch = access.launch
    region = access.region
    block = access.warp.block
    shadow.ensure_cells(launch, region, access.site.size)
    stamp = _stamp(access)
    shift = region.cell_shift
    reads = region.reads
    offsets = access.offsets
    mask = access.mask
    # A read by a block that has ended conflicts with every write to come, so it can stand for this one too.
    ended = 0 if launch.has_fences or launch.first else block.born << TIME_SHIFT
    for part in range(access.site.size >> shift):
        origin = access.origin + (part << shift)
        if _all_read_before(reads, origin, offsets, access.pattern.distinct, shift, ended):
            continue
        for lane in lanes(mask):
            cell = (origin + offsets[lane]) >> shift
            earlier = reads[cell]
            if not earlier:
                reads[cell] = stamp + lane
            elif earlier >= ended:
                shadow.remember_read(block, region, 1, cell, stamp + lane)


@routine
def _check_reads(access: Access) -> None:
    region = access.region
    block = access.warp.block
    if access.launch.logged and region.space == Space.SHARED:
        read_log.flush(block)
    shadow.ensure_cells(access.launch, region, access.site.size)
    since = shadow.oldest_relevant(block, region)
    stamp = _stamp(access)
    for lane in lanes(access.mask):
        first = (access.origin + access.offsets[lane]) >> region.cell_shift
        for cell in range(first, first + (access.site.size >> region.cell_shift)):
            is_sure = region.writes[cell] >= since and _check_read(access, since, cell, stamp + lane)
            shadow.remember_read(block, region, since, cell, stamp + lane + (AGREED if is_sure else 0))


@inlined
def _stored_it_too(warp: Warp, region: Region, cell: int, lane: int) -> int:
    written = region.writes[cell]
    in_this_warp = (written & THREAD) // LANES == warp.index and shadow.is_from(warp.block, written)
    return written & AGREED and in_this_warp and (region.co_writers[cell] >> lane) & 1


@inlined
def _check_read(access: Access, since: int, cell: int, stamp: int) -> int:
    """Whether the reader is sure of the value, because it stored it or waited for the thread that did."""
    warp = access.warp
    region = access.region
    written = region.writes[cell]
    other = region.others[cell]
    other_is_write = other >= since and other & (WRITE | AGREED) == WRITE
    if other_is_write:
        _check(access, cell, other, stamp)
    if _is_ordered(warp, written, stamp % LANES) or _stored_it_too(warp, region, cell, stamp % LANES):
        return True
    _check(access, cell, written, stamp)
    if strength_of(stamp) >= Strength.POLL and _are_compatible(warp.block, written, stamp):
        # Whoever has seen a flag may go on to read it again or to reset it.
        region.writes[cell] = 0
        if other_is_write:
            region.others[cell] = 0
    return False


@routine
def prepare_write(access: Access) -> int:
    """Whether any of the cells may have been read."""
    region = access.region
    start = access.origin + access.pattern.low
    stop = access.origin + access.pattern.high + access.site.size
    region.written_from = min(region.written_from, start) if region.written_to else start
    region.written_to = max(region.written_to, stop)
    was_read = start < region.read_to and region.read_from < stop
    if was_read and access.launch.logged and region.space == Space.SHARED:
        read_log.flush(access.warp.block)
    shadow.ensure_cells(access.launch, region, access.site.size)
    return was_read


@routine
def claim_cells(access: Access) -> int:
    """Stamps the cells that no other thread has used. Returns the other lanes, which need `on_write`."""
    was_read = prepare_write(access)
    region = access.region
    shift = region.cell_shift
    if access.site.size >> shift != 1:
        return access.mask
    since = shadow.oldest_relevant(access.warp.block, region)
    recent = access.warp.block.resumed << TIME_SHIFT
    stamp = _stamp(access) | WRITE
    writes = region.writes
    offsets = access.offsets
    origin = access.origin
    contested = 0
    for lane in lanes(access.mask):
        cell = (origin + offsets[lane]) >> shift
        is_free = writes[cell] < since
        if was_read:
            read = region.reads[cell]
            is_own = read >= recent and read & THREAD == (stamp & THREAD) + lane
            is_free = is_free and (read < since or is_own) and region.others[cell] < since
        if is_free:
            writes[cell] = stamp + lane
        else:
            contested |= 1 << lane
    return contested


@routine
def on_write(access: Access, lane: int, is_silent: int) -> None:
    """A silent store is one of the value that the cell holds already."""
    region = access.region
    since = shadow.oldest_relevant(access.warp.block, region)
    stamp = (_stamp(access) | WRITE) + lane
    spared = AGREED if is_silent else 0
    first = (access.origin + access.offsets[lane]) >> region.cell_shift
    for cell in range(first, first + (access.site.size >> region.cell_shift)):
        if region.reads[cell] >= since and not region.reads[cell] & spared:
            _check(access, cell, region.reads[cell], stamp)
        if region.others[cell] >= since and not region.others[cell] & spared:
            _check(access, cell, region.others[cell], stamp)
        agreed = region.writes[cell] >= since and _replace_write(access, since, cell, stamp, is_silent)
        region.writes[cell] = stamp | agreed


@inlined
def _replace_write(access: Access, since: int, cell: int, stamp: int, is_silent: int) -> int:
    """AGREED if the new write repeats the last one, which another thread made."""
    warp = access.warp
    region = access.region
    earlier = region.writes[cell]
    is_ordered = _is_ordered(warp, earlier, stamp % LANES)
    if is_silent and strength_of(earlier) < Strength.BLOCK_ATOMIC and (earlier & AGREED or not is_ordered):
        known = 0
        if (earlier ^ stamp) & THREAD < LANES and shadow.is_from(warp.block, earlier):
            known = region.co_writers[cell] if earlier & AGREED else 1 << (earlier % LANES)
        region.co_writers[cell] = known | 1 << (stamp % LANES)
        shadow.displace(warp.block, since, region.others + cell, earlier | AGREED, stamp)
        return AGREED
    if is_ordered:
        before = strength_of(earlier)
        now = strength_of(stamp)
        if before < Strength.POLL <= now:
            # Other threads' atomics will agree with this one, but may still race with what it replaces.
            region.reads[cell] = earlier
        return 0
    _check(access, cell, earlier, stamp)
    if access.site.operation == Operation.ATOMIC and is_compared(access):
        # A thread that looks at its ticket knows that the earlier atomics are done.
        if region.others[cell] & WRITE and _are_compatible(warp.block, region.others[cell], stamp):
            region.others[cell] = 0
    else:
        shadow.displace(warp.block, since, region.others + cell, earlier, stamp)
    return 0
