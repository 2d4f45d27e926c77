"""Block barriers. As on hardware, they count the threads that have not exited."""

from grader.backends.emulator.checks import races
from grader.backends.emulator.native import LANES, count_ones, inlined, lanes, lowest, routine
from grader.backends.emulator.runtime.events import Event, ask, mix, place_of, report_once, tick
from grader.backends.emulator.runtime.frames import move
from grader.backends.emulator.runtime.state import BARRIERS, Barrier, Block, Warp

ALIGNED = 1
"""Every thread must use the same instruction, as with __syncthreads."""
PASSING = 2
"""bar.arrive, which does not wait."""
_SPLIT = -1


@routine
def arrive(
    warp: Warp, mask: int, place: int, resume: int, number: int, expected: int, flags: int, votes: int
) -> None:
    number &= BARRIERS - 1
    place = place_of(warp, place)
    barrier = warp.block.barriers + number
    if flags & ALIGNED and not expected and not number:
        _check_same_place(warp, barrier, place, lowest(mask))
    barrier.expected = expected
    barrier.votes += count_ones(votes & mask)
    barrier.voters += count_ones(mask)
    warp.barrier = _SPLIT if warp.waiting and warp.barrier != number else number
    warp.passes = flags & PASSING
    warp.waiting |= mask
    warp.places.lanes = warp.places.lanes.replace(mask, place)
    move(warp, mask, resume)


@inlined
def _check_same_place(warp: Warp, barrier: Barrier, place: int, lane: int) -> None:
    if not barrier.place:
        barrier.place = place
        barrier.thread = LANES * warp.index + lane
    other_place = warp.places[lowest(warp.waiting)] if warp.waiting else barrier.place
    other = LANES * warp.index + lowest(warp.waiting) if warp.waiting else barrier.thread
    if other_place != place:
        cause = mix(min(place, other_place) << 32 | (warp.waiting != 0) << 16, max(place, other_place))
        report_once(warp, Event.SPLIT_BARRIER, cause, place, lane, other_place << 32 | other)


@routine
def check_in(warp: Warp) -> None:
    """Called when a warp can go no further. That may be the last thing that a barrier was waiting for."""
    block = warp.block
    if not warp.live:
        block.live_warps &= ~(1 << warp.index)
    elif warp.waiting == warp.live and not warp.checked_in and warp.barrier != _SPLIT:
        barrier = block.barriers + warp.barrier
        block.open_barriers |= 1 << warp.barrier
        barrier.warps |= 1 << warp.index
        if barrier.expected:
            barrier.clock.lanes = barrier.clock.lanes.at_least(warp.warps_met.lanes)
            barrier.clock[warp.index] = tick(warp.launch)
        if warp.passes:
            warp.waiting = 0
        else:
            warp.checked_in = True
            barrier.sleepers |= 1 << warp.index
    for number in lanes(block.open_barriers):
        barrier = block.barriers + number
        is_full = barrier.expected and LANES * count_ones(barrier.warps) >= barrier.expected
        if is_full or not block.live_warps & ~barrier.warps:
            block.open_barriers &= ~(1 << number)
            _release(block, barrier)


@routine
def _release(block: Block, barrier: Barrier) -> None:
    launch = block.launch
    if barrier.sleepers == block.live_warps:
        races.begin_epoch(block)
    for index in lanes(barrier.sleepers):
        warp = block.warps + index
        if barrier.expected:
            warp.warps_met.lanes = warp.warps_met.lanes.at_least(barrier.clock.lanes)
        warp.votes = barrier.votes
        warp.voters = barrier.voters
        warp.waiting = warp.checked_in = 0
    if not barrier.expected and barrier.voters < launch.threads and barrier.sleepers:
        warp = block.warps + lowest(barrier.sleepers)
        place = warp.places[lowest(warp.live)]
        report_once(warp, Event.EARLY_EXIT, place, place, barrier.voters, 0)
    barrier.warps = barrier.sleepers = barrier.place = barrier.votes = barrier.voters = 0


@routine
def report_deadlock(block: Block) -> None:
    ask(block.warps + lowest(block.live_warps), Event.DEADLOCK, 0, 0, 0)
