"""Bounds and alignment. No access reaches memory without passing `fits` or `valid_lanes`."""

from grader.backends.emulator import addresses
from grader.backends.emulator.native import inlined, routine
from grader.backends.emulator.runtime.events import Event, mix, report_once
from grader.backends.emulator.runtime.state import Access, Operation, Pattern, Region, Site, Space, Warp


@inlined
def shared_region(warp: Warp, address: int) -> Region:
    return Region(warp.block.shared[(address >> addresses.SHARED_SLOT_BITS) & (addresses.SHARED_SLOTS - 1)])


@inlined
def find_region(warp: Warp, address: int) -> Region:
    """The only region that can hold a generic address; an empty one if there is none."""
    slot = (address - addresses.GLOBAL_BASE) >> addresses.GLOBAL_SLOT_BITS
    if 0 <= slot < addresses.GLOBAL_SLOTS:
        return Region(warp.launch.regions[slot]) or warp.launch.nowhere
    return _find_private_region(warp, address)


@routine
def _find_private_region(warp: Warp, address: int) -> Region:
    if not (address - addresses.SHARED_WINDOW) >> 31:
        return shared_region(warp, address)
    variable = (address - addresses.LOCAL_WINDOW) >> addresses.LOCAL_VARIABLE_SHIFT
    depth = (address >> addresses.LOCAL_SLOT_BITS) & (addresses.DEEPEST_CALL - 1)
    frame = warp.frame
    if 0 <= variable < addresses.LOCAL_VARIABLES and depth <= frame.depth:
        while frame.depth > depth:
            frame = frame.caller
        return frame.local + variable if variable <= frame.function.local_variables else warp.launch.nowhere
    return warp.launch.parameters if not (address - addresses.PARAMETERS) >> 31 else warp.launch.nowhere


@routine
def locate(warp: Warp, address: int) -> Region:
    """For Python."""
    return find_region(warp, address)


@inlined
def _permits(region: Region, site: Site) -> int:
    return region.space < Space.CONSTANT or site.operation == Operation.LOAD


@inlined
def fits(region: Region, address: int, pattern: Pattern, site: Site) -> int:
    origin = address - region.start
    first = -pattern.low
    last = region.size - site.size - pattern.high
    inside = first <= origin <= last
    return inside and not (address | pattern.bits) & (site.size - 1) and _permits(region, site)


@inlined
def valid_lanes(access: Access, region: Region) -> int:
    if not _permits(region, access.site):
        return 0
    size = access.site.size
    offsets = access.addresses.lanes - region.start
    aligned = (access.addresses.lanes & (size - 1)).equal(0)
    return aligned & ~offsets.less(0) & offsets.less(region.size - size + 1)


@inlined
def report(access: Access, region: Region, lane: int) -> None:
    address = access.addresses[lane]
    origin = address - region.start
    last = region.size - access.site.size
    is_inside = 0 <= origin <= last
    cause = mix(mix(access.place, region.start), 2 * access.site.operation + is_inside)
    report_once(access.warp, Event.INVALID_ACCESS, cause, lane, address, region.address)
