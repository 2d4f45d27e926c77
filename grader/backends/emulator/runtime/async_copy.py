"""cp.async. The target is unset from the start of a copy until its thread waits for it."""

from grader.backends.emulator.native import LANES, Bytes, Longs, Words, fill_bytes, inlined, lanes, routine
from grader.backends.emulator.runtime.access import access_generic, access_shared
from grader.backends.emulator.runtime.events import allocate, place_of
from grader.backends.emulator.runtime.state import ROW, Copy, Site, Warp

LOAD, LOAD_BYTE, RESERVE, DELIVER = range(4)
"""The order of a copy's sites."""


@inlined
def _fetch(warp: Warp, sites: Site, sources: Longs, sizes: Words, copy: Copy, spare: Words) -> None:
    """Bytes beyond a lane's source size become zero."""
    whole = copy.mask & ~sizes.lanes.less(sites.size)
    access_generic(warp, sites + LOAD, sources, whole, Bytes(spare.address))
    for row in range(sites.components):
        (copy.data + LANES * row).lanes = (spare + LANES * row).lanes.keep(whole, 0)
    for byte in range(sites.size):
        partial = copy.mask & ~whole & ~sizes.lanes.less(byte + 1)
        (sites + LOAD_BYTE).offset = sites.offset + byte
        access_generic(warp, sites + LOAD_BYTE, sources, partial, Bytes(spare.address))
        for lane in lanes(partial):
            Bytes(copy.data.address)[ROW * (byte // 4) + 4 * lane + byte % 4] = Bytes(spare.address)[lane]


@routine
def start_copy(
    warp: Warp, sites: Site, targets: Words, sources: Longs, sizes: Words, mask: int, spare: Words
) -> None:
    launch = warp.launch
    copy = launch.spare_copies or Copy(allocate(launch, Copy.SIZE))
    launch.spare_copies = copy.next
    copy.site = sites + DELIVER
    copy.place = place_of(warp, sites.place)
    copy.mask = mask
    copy.groups.lanes = warp.committed.lanes
    copy.targets.lanes = targets.lanes
    _fetch(warp, sites, sources, sizes, copy, spare)
    if launch.lucky:
        access_shared(warp, copy.site, targets, mask, Bytes(copy.data.address))
    else:
        fill_bytes(spare.address, launch.filler, LANES * sites.size)
        access_shared(warp, sites + RESERVE, targets, mask, Bytes(spare.address))
    copy.next = warp.copies
    warp.copies = copy


@routine
def commit_copies(warp: Warp, mask: int) -> None:
    warp.committed.lanes = warp.committed.lanes.replace(mask, warp.committed.lanes + 1)


@routine
def wait_for_copies(warp: Warp, mask: int, pending_groups: int) -> None:
    rest = warp.copies
    oldest = Copy(0)
    while rest:
        copy = rest
        rest = copy.next
        copy.next = oldest
        oldest = copy
    warp.copies = Copy(0)
    while oldest:
        copy = oldest
        oldest = copy.next
        due = copy.mask & mask & copy.groups.lanes.less(warp.committed.lanes - pending_groups)
        access_shared(warp, copy.site, copy.targets, due, Bytes(copy.data.address))
        copy.mask &= ~due
        warp.launch.fuel -= 1
        if copy.mask:
            copy.next = warp.copies
            warp.copies = copy
        else:
            copy.next = warp.launch.spare_copies
            warp.launch.spare_copies = copy
