"""Every load, store and atomic: finds the region, shows the access to each check, and moves the data."""

from grader.backends.emulator.addresses import SHARED_WINDOW
from grader.backends.emulator.checks import bounds, counting, races, signals, unset
from grader.backends.emulator.native import (
    LANES,
    Bytes,
    Longs,
    Words,
    fill_bytes,
    inlined,
    lane_numbers,
    lanes,
    lowest,
    routine,
)
from grader.backends.emulator.runtime import patterns, transfer
from grader.backends.emulator.runtime.events import place_of
from grader.backends.emulator.runtime.state import (
    ALL_LANES,
    Access,
    Operation,
    Pattern,
    Region,
    Site,
    Space,
    Strength,
    Warp,
)


@inlined
def _begin(warp: Warp, site: Site, data: Bytes) -> Access:
    access = warp.launch.access
    access.warp = warp
    access.site = site
    access.place = place_of(warp, site.place)
    access.data = data + site.data_offset
    access.part = 0
    return access


@routine
def access_shared(warp: Warp, site: Site, addresses: Words, mask: int, data: Bytes) -> None:
    if not mask or not site:
        return
    first = addresses[lowest(mask)]
    deltas = addresses.lanes - first
    if not patterns.is_for(site, mask) or deltas.equal(site.pattern.deltas.lanes) & mask != mask:
        warp.launch.access.deltas.lanes = deltas
        patterns.learn(warp, site, mask)
    pattern = site.pattern
    while site:
        access = _begin(warp, site, data)
        address = SHARED_WINDOW + first + site.offset
        region = bounds.shared_region(warp, address)
        if not bounds.fits(region, address, pattern, site):
            access.addresses.lanes = ((addresses.lanes + site.offset).widen() & ALL_LANES) + SHARED_WINDOW
            _carry_out_in_parts(access, mask)
            access_shared(warp, site.next, addresses, mask, data)
            return
        _carry_out(access, region, Space.SHARED, address, pattern)
        site = site.next


@routine
def access_generic(warp: Warp, site: Site, addresses: Longs, mask: int, data: Bytes) -> None:
    if not mask or not site:
        return
    first = addresses[lowest(mask)]
    deltas = addresses.lanes - first
    is_alike = patterns.is_for(site, mask) and deltas.equal(site.pattern.deltas.lanes) & mask == mask
    if not is_alike:
        warp.launch.access.deltas.lanes = deltas
        patterns.learn(warp, site, mask)
        is_alike = deltas.equal(site.pattern.deltas.lanes) & mask == mask  # Unless a delta needs 64 bits.
    pattern = site.pattern
    while site:
        access = _begin(warp, site, data)
        address = first + site.offset
        region = bounds.find_region(warp, address)
        if not is_alike or not bounds.fits(region, address, pattern, site):
            access.addresses.lanes = addresses.lanes + site.offset
            _carry_out_in_parts(access, mask)
            access_generic(warp, site.next, addresses, mask, data)
            return
        _carry_out(access, region, region.space, address, pattern)
        site = site.next


@routine
def _carry_out_in_parts(access: Access, mask: int) -> None:
    """For lanes that are in different regions, or in none."""
    site = access.site
    if site.operation != Operation.STORE:
        fill_bytes(access.data.address, access.launch.filler, LANES * site.size)
    while mask:
        address = access.addresses[lowest(mask)]
        region = bounds.find_region(access.warp, address)
        valid = mask & bounds.valid_lanes(access, region)
        if valid & mask & -mask:
            access.deltas.lanes = access.addresses.lanes - address
            access.part += 1
            patterns.learn(access.warp, site, valid)
            _carry_out(access, region, region.space, address, site.pattern)
            mask &= ~valid
        else:
            bounds.report(access, region, lowest(mask))
            mask &= mask - 1


@inlined
def _carry_out(access: Access, region: Region, space: int, address: int, pattern: Pattern) -> None:
    """`space` is the region's. Where the caller knows it, the other cases are compiled away."""
    access.region = region
    access.pattern = pattern
    access.origin = address - region.start
    access.offsets = pattern.deltas
    access.mask = pattern.key & ALL_LANES
    if space == Space.LOCAL:
        access.deltas.lanes = lane_numbers() * region.stride + pattern.deltas.lanes
        access.offsets = access.deltas
    counting.on_access(access, space)
    if access.site.operation == Operation.LOAD:
        _load(access, space)
    elif access.site.operation == Operation.STORE:
        _store(access)
    else:
        _update(access)


@inlined
def _load(access: Access, space: int) -> None:
    region = access.region
    transfer.load(access)
    if region.unset:
        unset.on_load(access)
    if space <= Space.SHARED:
        races.on_load(access, space)
        if access.site.strength >= Strength.VOLATILE:
            signals.on_strong_access(access, 0)


@routine
def _store(access: Access) -> None:
    """Lanes whose cells others have used go one by one, so that each sees the value that it replaces."""
    is_visible = access.region.space <= Space.SHARED
    contested = races.claim_cells(access) if is_visible else 0
    transfer.store(access, access.mask & ~contested)
    for lane in lanes(contested):
        races.on_write(access, lane, transfer.is_silent(access, lane))
        transfer.store(access, 1 << lane)
    unset.on_store(access)
    if is_visible:
        access.launch.changes += 1
        if access.site.strength >= Strength.VOLATILE:
            signals.on_strong_access(access, access.mask)


@routine
def _update(access: Access) -> None:
    is_visible = access.region.space <= Space.SHARED
    if access.region.unset:
        unset.on_atomic(access)
    if is_visible:
        races.prepare_write(access)
    changed = 0
    for lane in lanes(access.mask):
        if is_visible:
            races.on_write(access, lane, False)
        changed |= transfer.update(access, lane) << lane
    if is_visible:
        access.launch.changes += changed != 0
        signals.on_strong_access(access, changed)
