"""Fences, flags and locks: notices lanes that spin, and tells `handovers` what it needs to know."""

from grader.backends.emulator.checks import races
from grader.backends.emulator.native import inlined, lanes, routine
from grader.backends.emulator.runtime import transfer
from grader.backends.emulator.runtime.events import Event, ask, mix, tick
from grader.backends.emulator.runtime.state import Access, Operation, Strength, Warp

_REMEMBERED_POLLS = 8


@routine
def fence(warp: Warp, mask: int, reaches_other_blocks: int) -> None:
    if mask:
        warp.block.fenced = True
        tick(warp.launch)
        ask(warp, Event.FENCE, reaches_other_blocks, 0, 0)


@routine
def _fingerprint(access: Access) -> int:
    hashed = mix(mix(access.place, access.warp.block.index << 16), access.region.start + access.origin)
    for lane in lanes(access.mask):
        seen = transfer.read(transfer.in_data(access, 0, lane), access.site.width)
        hashed = mix(mix(hashed, seen), 32 * access.offsets[lane] + lane)
    return hashed


@inlined
def _polls_in_vain(access: Access) -> int:
    """Notes whether the warp spins. True if it can have learnt nothing since its last look."""
    launch = access.launch
    launch.has_polled = True
    poll = access.warp.polls + 2 * ((access.site.number + access.place) % _REMEMBERED_POLLS)
    fingerprint = _fingerprint(access)
    repeats = poll[0] == fingerprint
    is_stale = poll[1] == launch.publications or access.site.swaps
    poll[0] = fingerprint
    poll[1] = launch.publications
    access.warp.spinning |= repeats
    return repeats and is_stale


@routine
def on_strong_access(access: Access, changed: int) -> None:
    """`changed` holds the lanes that altered memory."""
    warp = access.warp
    launch = access.launch
    operation = access.site.operation
    strength = races.strength(access)
    if strength < Strength.POLL:
        return
    if not changed and _polls_in_vain(access):
        return
    acquires = operation != Operation.STORE and access.region.published
    publishes = (
        operation != Operation.LOAD and warp.block.fenced and (changed or not races.is_compared(access))
    )
    if acquires or publishes or (changed and access.site.swaps and launch.has_fences):
        tick(launch)
        ask(warp, Event.SIGNAL, acquires, publishes, changed)
        if publishes:
            access.region.published = True
            launch.publications += 1
