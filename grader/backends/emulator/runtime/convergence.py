"""Warp-level instructions, which wait for the lanes that their mask names."""

from grader.backends.emulator.native import LANES, Words, inlined, lane_numbers, lanes, lowest, routine
from grader.backends.emulator.runtime.events import Event, mix, place_of, report_once, tick
from grader.backends.emulator.runtime.frames import move
from grader.backends.emulator.runtime.state import ALL_LANES, ELSEWHERE, Warp


@routine
def converge(warp: Warp, mask: int, wanted: Words, meeting: int, place: int, resume: int) -> int:
    """0 if the lanes can go straight on. Instructions with the same `meeting` may wait for each other."""
    place = place_of(warp, place)
    masks = wanted.lanes.keep(mask, 0)
    outside = mask & ((masks >> lane_numbers()) & 1).equal(0)
    if outside:
        report_once(warp, Event.OUTSIDE_MASK, place, place, lowest(outside), wanted[lowest(outside)])
    warp.wanted.lanes = warp.wanted.lanes.replace(mask, masks)
    if not masks.union() & warp.live & ~mask:
        _meet(warp, mask)
        return 0
    warp.meetings.lanes = warp.meetings.lanes.replace(mask, meeting)
    warp.places.lanes = warp.places.lanes.replace(mask, place)
    warp.parked |= mask
    move(warp, mask, resume)
    return ELSEWHERE


@routine
def order_warp(warp: Warp, mask: int) -> None:
    """After an instruction that the whole warp carries out as one."""
    if not warp.live & ~mask:
        warp.synced = tick(warp.launch)


@inlined
def _order_lanes(warp: Warp, members: int, now: int) -> None:
    known = (warp.lanes_met + LANES * lowest(members)).lanes.replace(members, now)
    for lane in lanes(members):
        known = known.at_least((warp.lanes_met + LANES * lane).lanes)
    for lane in lanes(members):
        (warp.lanes_met + LANES * lane).lanes = known


@routine
def _meet(warp: Warp, group: int) -> None:
    """Orders the accesses of the lanes that have waited for each other."""
    warp.group = group
    now = tick(warp.launch)
    rest = group
    while rest:
        members = (warp.wanted[lowest(rest)] & group) | (rest & -rest)
        if members == warp.live:
            warp.synced = now
        else:
            _order_lanes(warp, members, now)
        rest &= ~members


@inlined
def _release(warp: Warp, group: int) -> None:
    warp.parked &= ~group
    warp.released = group
    _meet(warp, group)


@routine
def release_complete_group(warp: Warp) -> None:
    rest = warp.parked
    while rest:
        lane = lowest(rest)
        arrived = warp.parked & warp.meetings.lanes.equal(warp.meetings[lane])
        needed = (warp.wanted[lane] & warp.live) | 1 << lane
        if not needed & ~arrived:
            _release(warp, needed)
            return
        rest &= ~(arrived & warp.wanted.lanes.equal(warp.wanted[lane]))


@routine
def give_up_waiting(warp: Warp) -> None:
    """Nothing else can run, so the lanes that a mask names will never come."""
    lane = lowest(warp.parked)
    arrived = warp.parked & warp.meetings.lanes.equal(warp.meetings[lane])
    absent = warp.wanted[lane] & warp.live & ~arrived
    report_once(warp, Event.ABSENT_LANES, warp.places[lane], warp.places[lane], lane, absent)
    _release(warp, arrived)


@routine
def check_shuffle(warp: Warp, place: int, mask: int, sources: Words) -> None:
    members = warp.wanted.lanes & warp.group
    idle = mask & ((members >> (sources.lanes & (LANES - 1))) & 1).equal(0) & ALL_LANES
    if idle:
        place = place_of(warp, place)
        report_once(warp, Event.IDLE_SOURCE, mix(0, place), place, lowest(idle), sources[lowest(idle)])
