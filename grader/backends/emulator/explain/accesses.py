"""Findings about one access: out of bounds, misaligned, or of unset memory."""

from collections.abc import Callable

from grader.backends.emulator import addresses
from grader.backends.emulator.explain.names import Array
from grader.backends.emulator.explain.scene import Scene
from grader.backends.emulator.lowering.layout import RESERVED_SHARED
from grader.backends.emulator.native import LANES, lanes
from grader.backends.emulator.runtime.events import Event
from grader.backends.emulator.runtime.state import Block, Operation, Region, Space, Warp

_VERBS = {Operation.LOAD: "read", Operation.STORE: "wrote", Operation.ATOMIC: "atomically updated"}
_WILDEST_INDEX = 1 << 36
"""A 32-bit index of 16-byte elements reaches this far."""
_BOUNDS_HINTS = {
    Space.GLOBAL: "Which threads or loop turns fall outside the data when the block does not divide it?",
    Space.SHARED: "Does the array's declared size cover the largest index that any thread computes?",
    Space.LOCAL: "What is the largest index that this line can compute?",
}
_UNSET_HINTS = {
    Space.GLOBAL: "Device memory starts undefined. What should this element hold first?",
    Space.SHARED: "Shared memory starts undefined in each block. Which thread should set this, and when?",
    Space.LOCAL: "Local variables start undefined. Is this one set on every path to this line?",
}


def invalid_access(scene: Scene, warp: Warp, lane: int, address: int, found: int) -> None:
    access, region = scene.launch.access, Region(found)
    site, offset = access.site, address - region.start
    did = f"{scene.who(warp, lane)} {_VERBS[Operation(site.operation)]}"
    if not region.start:
        _outside_all(scene, did, address)
        return
    array = scene.array(warp, region, offset, site.width)
    if not 0 <= offset <= region.size - site.size:
        is_dynamic = region.space == Space.SHARED and not scene.shared_variable(region).size
        _overrun(scene, did, array, offset, Space(region.space), is_dynamic)
    elif address % site.size:
        message = f"{did} {site.size} bytes at {array.element(offset)}, which is not aligned to {site.size}"
        hint = "An access must start at a multiple of its size. Is a pointer cast to a wider type?"
        scene.report("misaligned", access.place, message, hint, array.title)
    else:
        message = f"{did} {array.element(offset)}, but device code can only read {array.title}"
        scene.report("out-of-bounds", access.place, message, topic=f"read-only {array.title}")


def _overrun(
    scene: Scene, did: str, array: Array, offset: int, space: Space, is_dynamic: bool = False
) -> None:
    access = scene.launch.access
    if 0 <= offset - array.start < array.size:  # A vector access that starts inside.
        offset = array.start + array.size
    has = f"{array.name or 'it'} has {array.extent()}"
    if is_dynamic:
        has = f"the launch gave it {scene.launch.dynamic_shared_bytes} bytes of dynamic shared memory"
    hint = _BOUNDS_HINTS.get(space, _BOUNDS_HINTS[Space.LOCAL])
    if offset < array.start or offset >> 31:
        hint = "Can this index be negative at the edge of the data? An unsigned one then wraps around."
    elif is_dynamic:
        hint = (
            "The launch's third argument is in bytes. Does it cover every array that the kernel keeps there?"
        )
    verb = "read" if access.site.operation == Operation.LOAD else "write"
    scene.report(
        "out-of-bounds",
        access.place,
        f"{did} {array.element(offset)}, but {has}",
        hint,
        f"{verb} {array.title}",
    )


def _outside_all(scene: Scene, did: str, address: int) -> None:
    access, memory = scene.launch.access, scene.memory
    nearest = min(
        memory.live.values(), key=lambda allocation: abs(address - allocation.address), default=None
    )
    if (freed := memory.freed.get(addresses.global_slot(address))) is not None:
        what, hint, topic = f"{freed or 'memory'} after it was freed", "", "freed"
    elif nearest and abs(address - nearest.address) <= _WILDEST_INDEX:
        _overrun(
            scene,
            did,
            scene.global_array(nearest, access.site.width),
            address - nearest.address,
            Space.GLOBAL,
        )
        return
    elif 0 <= address < 1 << 32:
        what, hint, topic = "through a null pointer", "Was the pointer set before the launch?", "null"
    elif address >> 32 == addresses.SHARED_WINDOW >> 32:
        what, hint, topic = "shared memory far outside any array", _BOUNDS_HINTS[Space.SHARED], "shared"
    elif addresses.LOCAL_WINDOW - _WILDEST_INDEX <= address < addresses.GLOBAL_BASE:
        what, topic = "local memory outside any array", "local"
        hint = "Is the index far too large, or does the pointer lead into a function that has returned?"
    else:
        what, topic = "through a pointer that is not in any device allocation, such as a host pointer", "host"
        hint = "A kernel cannot use memory from malloc or new. Was the pointer from cudaMalloc passed?"
    scene.report("out-of-bounds", access.place, f"{did} {what}", hint, topic)


def unset_read(scene: Scene, warp: Warp, lane: int, offset: int, is_partly_set: int) -> None:
    access = scene.launch.access
    region, width = access.region, access.site.width
    offset -= lane * region.stride
    array = scene.array(warp, region, offset, width)
    did = f"{scene.who(warp, lane)} {_VERBS[Operation(access.site.operation)]} {array.element(offset)}"
    if region.space == Space.LOCAL and scene.program.is_debug and not array.shape:
        return  # A struct with unused members, or a temporary of the compiler's.
    if array.name == RESERVED_SHARED.name:
        return
    if copy := _copy_under_way(warp.block, region.start + offset):
        copier, place = copy
        sites = [
            (place, f"copy started by {scene.thread(copier)}"),
            (access.place, "read before it is awaited"),
        ]
        message = f"race on shared memory: {did} before its asynchronous copy had been waited for"
        hint = "A copy is complete only when the thread that started it waits. A barrier alone does not wait."
        scene.report("race", place, message, hint, f"copy to {array.title}", sites=sites)
    elif not is_partly_set or array.element_size == width:  # Otherwise it may be a struct's padding.
        message = f"{did}, {'part of which' if is_partly_set else 'which'} nothing had written"
        hint = _UNSET_HINTS[Space(region.space)]
        scene.report("uninitialized-read", access.place, message, hint, array.title, "warning")


def _copy_under_way(block: Block, address: int) -> tuple[int, int] | None:
    """The thread that started it, and where."""
    for index in range(block.launch.warps):
        copy = (block.warps + index).copies
        while copy:
            for lane in lanes(copy.mask):
                start = addresses.SHARED_WINDOW + copy.targets[lane] + copy.site.offset
                if 0 <= address - start < copy.site.size:
                    return LANES * index + lane, copy.place
            copy = copy.next
    return None


EVENTS: dict[Event, Callable[..., None]] = {
    Event.INVALID_ACCESS: invalid_access,
    Event.UNSET_READ: unset_read,
}
