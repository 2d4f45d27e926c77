"""The counters: for each source line, for each thread and for each allocation."""

from grader.backends.emulator.native import (
    LANES,
    Longs,
    Words,
    count_ones,
    fill_bytes,
    inlined,
    lanes,
    lowest,
    routine,
)
from grader.backends.emulator.runtime.events import allocate, place_of
from grader.backends.emulator.runtime.state import (
    ALL_LANES,
    TALLIES,
    Access,
    Bill,
    Block,
    Operation,
    Pattern,
    Space,
    Warp,
)
from grader.counters import Counts, ThreadPeaks

COLUMNS = Counts.__struct_fields__
_WIDTH = len(COLUMNS)
_GLOBAL_LOADS, _SHARED_LOADS, _LOCAL_LOADS, _CONSTANT_LOADS = (
    COLUMNS.index(f"{space}_loads") for space in ("global", "shared", "local", "constant")
)
"""Stores and atomics follow each."""
_LOAD_REQUESTS = COLUMNS.index("load_requests")
"""Followed by load_sectors, store_requests and store_sectors."""
_SHARED_REQUESTS, _BANK_CONFLICTS, _DIVERGENT_BRANCHES = (
    COLUMNS.index(name) for name in ("shared_requests", "bank_conflicts", "divergent_branches")
)
_GLOBAL_TALLY, _SHARED_TALLY, _FLOPS_TALLY = (
    ThreadPeaks.__struct_fields__.index(name) for name in ("global_loads", "shared_loads", "flops")
)
_SECTOR_SHIFT = 5
_BANKS = 32


@inlined
def _row(warp: Warp, place: int) -> Longs:
    return warp.launch.counts + _WIDTH * place


@inlined
def _tally(warp: Warp, which: int, mask: int, amount: int) -> None:
    if mask == warp.present:
        warp.common_tallies[which] += amount
    else:
        _tally_lanes(warp.tallies + LANES * which, mask, amount)


@routine
def _tally_lanes(tallies: Longs, mask: int, amount: int) -> None:
    tallies.lanes = tallies.lanes.replace(mask, tallies.lanes + amount)


@inlined
def add_bill(warp: Warp, bill: Bill, mask: int) -> None:
    warp.launch.fuel -= bill.instructions
    threads = count_ones(mask)
    for index in range(bill.count):
        item = bill.items + index
        amount = item.amount * (threads if item.per_thread else 1)
        _row(warp, place_of(warp, item.place))[item.column] += amount
    if bill.flops:
        _tally(warp, _FLOPS_TALLY, mask, bill.flops)


@routine
def charge(warp: Warp, bill: Bill, mask: int) -> None:
    """For compiled kernels."""
    add_bill(warp, bill, mask)


@inlined
def count_divergence(warp: Warp, place: int) -> None:
    if place >= 0:
        _row(warp, place_of(warp, place))[_DIVERGENT_BRANCHES] += 1


@routine
def on_block_end(block: Block) -> None:
    launch = block.launch
    for index in range(launch.warps):
        warp = block.warps + index
        for which in range(TALLIES):
            tallies = warp.tallies + LANES * which
            launch.peaks[which] = max(launch.peaks[which], warp.common_tallies[which] + tallies.lanes.max())
            warp.common_tallies[which] = 0
            fill_bytes(tallies.address, 0, 8 * LANES)


@inlined
def on_access(access: Access, space: int) -> None:
    site = access.site
    if site.uncounted:
        return
    row = _row(access.warp, access.place)
    elements = site.components * count_ones(access.mask)
    if space == Space.SHARED:
        row[_SHARED_LOADS + site.operation] += elements
        if site.operation != Operation.ATOMIC:
            _tally(access.warp, _SHARED_TALLY + site.operation, access.mask, site.components)
        if not site.unpriced:
            row[_SHARED_REQUESTS] += access.part <= 1
            conflicts = _bank_conflicts(access)
            row[_BANK_CONFLICTS] += conflicts
    elif space == Space.GLOBAL:
        _on_global_access(access, row)
    elif space == Space.LOCAL:
        row[_LOCAL_LOADS + min(site.operation, Operation.STORE)] += elements
    elif space == Space.CONSTANT:
        row[_CONSTANT_LOADS] += elements


@routine
def _on_global_access(access: Access, row: Longs) -> None:
    region = access.region
    site = access.site
    if not region.enlisted:
        region.enlisted = True
        region.next = access.launch.enlisted
        access.launch.enlisted = region
    each = site.components
    if region.element and region.element != site.width:
        each = max(site.size // region.element, 1)
    elements = each * count_ones(access.mask)
    row[_GLOBAL_LOADS + site.operation] += elements
    if site.operation == Operation.ATOMIC:
        return
    _tally(access.warp, _GLOBAL_TALLY + site.operation, access.mask, each)
    if not site.unpriced:
        row[_LOAD_REQUESTS + 2 * site.operation] += access.part <= 1
        sectors = _sectors(access)
        row[_LOAD_REQUESTS + 2 * site.operation + 1] += sectors
    if site.operation == Operation.STORE:
        region.stores += elements
    else:
        region.loads += elements
        if access.launch.profiling:
            _profile(access, each)


@inlined
def _sectors(access: Access) -> int:
    pattern = access.pattern
    phase = access.origin & 31
    if not pattern.costs[phase]:
        sectors = (pattern.deltas.lanes + phase) >> _SECTOR_SHIFT
        rest = access.mask
        count = 0
        while rest:
            rest &= ~sectors.equal((pattern.deltas[lowest(rest)] + phase) >> _SECTOR_SHIFT)
            count += 1
        pattern.costs[phase] = 1 + count
    return pattern.costs[phase] - 1


@inlined
def _bank_conflicts(access: Access) -> int:
    phase = access.origin & 3
    costs = access.pattern.costs + 32
    if not costs[phase]:
        costs[phase] = 1 + _count_bank_conflicts(access.pattern, phase, access.deltas)
    return costs[phase] - 1


@routine
def _count_bank_conflicts(pattern: Pattern, phase: int, words_per_bank: Words) -> int:
    """A pass serves 128 bytes: the whole warp, or for wider accesses each half or quarter of it in turn."""
    words = (pattern.deltas.lanes + phase) >> 2
    together = 4 * _BANKS // max(pattern.key >> LANES, 4)
    conflicts = 0
    for turn in range(LANES // together):
        rest = pattern.key & ALL_LANES & ((1 << together) - 1) << (turn * together)
        fill_bytes(words_per_bank.address, 0, 4 * _BANKS)
        passes = 1
        while rest:
            word = (pattern.deltas[lowest(rest)] + phase) >> 2
            rest &= ~words.equal(word)
            words_per_bank[word & (_BANKS - 1)] += 1
            passes = max(passes, words_per_bank[word & (_BANKS - 1)])
        conflicts += passes - 1
    return conflicts


@routine
def _profile(access: Access, elements: int) -> None:
    """For each element: its loads, the last block to load it, and that block's loads."""
    region = access.region
    if not region.profile:
        region.profile_element = region.element or access.site.width
        region.profile = Words(allocate(access.launch, 12 * (region.size // region.profile_element + 32)))
    block = access.warp.block.index & 0x7FFFFFFF
    for lane in lanes(access.mask):
        first = (access.origin + access.offsets[lane]) // region.profile_element
        for element in range(
            first, first + min(elements, max(access.site.size // region.profile_element, 1))
        ):
            entry = region.profile + 3 * element
            entry[0] += 1
            entry[2] = entry[2] + 1 if entry[1] == block else 1
            entry[1] = block
            region.most_loads = max(region.most_loads, entry[0])
            region.most_loads_by_a_block = max(region.most_loads_by_a_block, entry[2])
