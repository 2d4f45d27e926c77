"""Which lanes run next.

Blocks run one after another, and each warp until it must wait. Within a warp the lanes that are furthest
behind go first, so those that took different branches meet again. Lanes that spin on a flag or a lock give
way to other lanes, then to other warps, then to other blocks.
"""

from grader.backends.emulator.checks import counting, livelock, races, read_log
from grader.backends.emulator.native import LANES, inlined, invoke, lanes, lowest, routine
from grader.backends.emulator.runtime import barriers, blocks, convergence, registers
from grader.backends.emulator.runtime.events import place_of
from grader.backends.emulator.runtime.frames import move
from grader.backends.emulator.runtime.state import ELSEWHERE, Block, Frame, Launch, Warp

_NEVER = (1 << 31) - 1
_SLICE = 1 << 20
"""Instructions after which a loop gives way even though it is not known to spin."""
_OVERTIME = 1 << 17
"""Instructions past the budget, to see which of several nested loops is the one that goes on."""
_RESIDENT_WARPS = 8448
"""As many as a large GPU holds at once."""


@inlined
def _loop_back(warp: Warp, mask: int, place: int, latch: int) -> int:
    """Called once for each turn of a loop. Whether the lanes must give way."""
    launch = warp.launch
    if launch.fuel > launch.pause_at and not warp.spinning:
        return launch.stopped
    if launch.fuel < 0 and warp.frame.rank + latch > launch.loop_key:
        launch.loop_key = warp.frame.rank + latch
        launch.loop_place = place_of(warp, place)
        launch.spun = warp.spinning
    if launch.fuel < 0 and not warp.spinning:
        return launch.fuel < -_OVERTIME
    warp.yielded |= mask
    warp.block.spun |= warp.spinning
    warp.spinning = False
    _start_slice(launch)
    return True


@inlined
def _start_slice(launch: Launch) -> None:
    launch.pause_at = 0 if launch.lucky else max(launch.fuel - _SLICE, 0)


@inlined
def _must_stop(launch: Launch) -> int:
    return launch.stopped or launch.fuel < -_OVERTIME


@inlined
def _ready(warp: Warp) -> int:
    if warp.parked and not warp.released:
        convergence.release_complete_group(warp)
    return warp.released or warp.live & ~(warp.parked | warp.waiting | warp.yielded)


@routine
def _step(warp: Warp, ready: int) -> None:
    """Runs the lanes that are furthest behind, until they reach the horizon: the place of the next ones."""
    launch = warp.launch
    keys = warp.keys.lanes
    key = warp.keys[lowest(ready)]
    mask = ready
    if keys.equal(key) & ready != ready:
        key = keys.keep(ready, _NEVER).min()
        mask = keys.equal(key) & ready
    frame = warp.frame = Frame(warp.frames[lowest(mask)])
    if frame.depth:
        mask &= warp.frames.lanes.equal(frame.address)
    horizon = _NEVER
    if warp.released or launch.lucky:
        horizon = 0
    elif mask != ready:
        horizon = keys.keep(ready & ~mask, _NEVER).min() - frame.rank
    warp.released &= ~mask
    _run_segments(warp, frame, key - frame.rank, mask, horizon)


@inlined
def _run_segments(warp: Warp, frame: Frame, number: int, mask: int, horizon: int) -> None:
    function = frame.function
    scratch = warp.launch.scratch
    while True:
        segment = function.segments + number
        taken = invoke(function.code, warp, frame, scratch, number, mask) if segment.has_code else 0
        counting.add_bill(warp, segment.bill, mask)
        registers.save(frame, scratch, segment, mask)
        if taken == ELSEWHERE:
            return
        if taken and taken != mask:
            move(warp, taken, segment.target)
            move(warp, mask & ~taken, segment.following)
            counting.count_divergence(warp, segment.place)
            return
        gives_way = segment.is_latch and _loop_back(warp, mask, segment.place, number)
        number = segment.target if taken else segment.following
        if gives_way or (number >= horizon and not segment.is_urgent):
            move(warp, mask, number)
            return


@inlined
def _run_each_warp(block: Block) -> int:
    ran = False
    for index in lanes(block.live_warps):
        warp = block.warps + index
        ready = _ready(warp)
        if ready:
            ran = True
            while ready and not _must_stop(block.launch):
                _step(warp, ready)
                ready = _ready(warp)
            barriers.check_in(warp)
    return ran


@routine
def _run_in_step(block: Block) -> int:
    """With luck on its side, the whole block moves like one wide warp."""
    behind = _NEVER
    for index in lanes(block.live_warps):
        warp = block.warps + index
        ready = _ready(warp)
        behind = min(behind, warp.keys.lanes.keep(ready, _NEVER).min())
    for index in lanes(block.live_warps):
        warp = block.warps + index
        ready = _ready(warp)
        if warp.keys.lanes.equal(behind) & ready:
            _step(warp, ready)
            barriers.check_in(warp)
    return behind != _NEVER


@routine
def _run_block(block: Block) -> None:
    """Until it ends, or all that could run has given way."""
    launch = block.launch
    while block.live_warps and not _must_stop(launch):
        if _run_in_step(block) if launch.lucky else _run_each_warp(block):
            continue
        yielded = parked = 0
        for index in lanes(block.live_warps):
            warp = block.warps + index
            yielded |= warp.yielded
            warp.yielded = 0
            if warp.parked:
                parked |= 1 << index
        if yielded:
            return
        if parked:
            convergence.give_up_waiting(block.warps + lowest(parked))
        else:
            barriers.report_deadlock(block)


@inlined
def _enqueue(launch: Launch, block: Block) -> None:
    block.next = Block(0)
    if launch.first:
        launch.last.next = block
    else:
        launch.first = block
    launch.last = block


@inlined
def _suspend(launch: Launch, block: Block) -> None:
    """A block that spins in vain, or keeps busy with locks for long, may wait for one not yet started."""
    read_log.flush(block)
    has_room = (launch.started - launch.finished + 1) * launch.warps <= _RESIDENT_WARPS
    in_vain = block.spun and block.changes_seen == launch.changes
    for_long = launch.has_polled and launch.fuel_at_last_start - launch.fuel > _SLICE
    if (in_vain or for_long) and launch.started < launch.blocks and has_room:
        _enqueue(launch, blocks.start_block(launch))
    elif in_vain:
        livelock.on_fruitless_turn(block)
    block.spun = False
    block.changes_seen = launch.changes
    _enqueue(launch, block)


@routine
def run(launch: Launch) -> int:
    """Whether there is more to do. It returns now and then so that Python can see an interrupt."""
    until = launch.fuel - LANES * _SLICE
    while launch.finished < launch.blocks and not _must_stop(launch):
        if launch.fuel < until:
            return True
        block = launch.first or blocks.start_block(launch)
        launch.first = block.next
        races.begin_turn(block)
        _start_slice(launch)
        _run_block(block)
        if block.live_warps:
            _suspend(launch, block)
        else:
            counting.on_block_end(block)
            launch.finished += 1
            block.next = launch.spare_blocks
            launch.spare_blocks = block
    return False
