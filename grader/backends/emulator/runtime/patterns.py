"""A cache of address patterns. For a known one, bounds, sectors and bank conflicts are a few steps."""

from grader.backends.emulator.checks import read_log
from grader.backends.emulator.native import LANES, fill_bytes, inlined, lane_numbers, lowest, routine
from grader.backends.emulator.runtime.events import mix
from grader.backends.emulator.runtime.state import Pattern, Site, Warp

PATTERNS = 1024
_GROUP = 8


@inlined
def is_for(site: Site, mask: int) -> int:
    return site.pattern.key == mask | site.size << LANES


@routine
def learn(warp: Warp, site: Site, mask: int) -> None:
    """Gives the site the pattern of the launch's `access.deltas`."""
    deltas = warp.launch.access.deltas.lanes.keep(mask, 0)
    key = mask | site.size << LANES
    hashed = mix(mix(0, key), (deltas * (lane_numbers() * 0x3C6EF372 + 1)).sum())
    pattern = warp.launch.patterns + (hashed & (PATTERNS - 1))
    if pattern.key != key or deltas.equal(pattern.deltas.lanes) & mask != mask:
        if pattern.logged:
            read_log.flush(warp.block)
        pattern.key = key
        pattern.deltas.lanes = deltas
        pattern.low = deltas.min()
        pattern.high = deltas.max()
        pattern.bits = deltas.union()
        pattern.logged = False
        fill_bytes(pattern.costs.address, 0, 64)
        _find_groups(pattern, mask)
    site.pattern = pattern


@inlined
def _find_groups(pattern: Pattern, mask: int) -> None:
    pattern.compact = False
    pattern.distinct = mask
    deltas = pattern.deltas.lanes
    starts = deltas
    for group in range(LANES // _GROUP):
        members = mask & ((1 << _GROUP) - 1) << (_GROUP * group)
        start = deltas.keep(members, pattern.high).min()
        if deltas.less(start + 4 * _GROUP) & members != members:
            return
        pattern.group_offsets[group] = start
        starts = starts.replace(members, start)
    pattern.picks.lanes = ((deltas - starts) >> 2) & (_GROUP - 1)
    pattern.compact = True
    while mask:
        alike = deltas.equal(pattern.deltas[lowest(mask)]) & mask
        pattern.distinct &= ~(alike & (alike - 1))
        mask &= ~alike
