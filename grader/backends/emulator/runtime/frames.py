"""Where each lane is: branches, calls and returns."""

from grader.backends.emulator.addresses import DEEPEST_CALL, LOCAL_SLOT_BITS, LOCAL_WINDOW
from grader.backends.emulator.checks import counting
from grader.backends.emulator.native import LANES, Bytes, Words, fill_bytes, inlined, routine
from grader.backends.emulator.runtime.events import Event, allocate, ask, place_of
from grader.backends.emulator.runtime.state import SEGMENT_BITS, Frame, Function, Launch, Region, Space, Warp

_BYTES_PER_INSTRUCTION = 256
"""Clearing a large frame takes time, so it is charged to the budget."""


@inlined
def move(warp: Warp, mask: int, segment: int) -> None:
    warp.keys.lanes = warp.keys.lanes.replace(mask, warp.frame.rank + segment)


@routine
def diverge(warp: Warp, place: int, mask: int, taken: int, target: int, following: int) -> None:
    move(warp, mask, following)
    move(warp, taken, target)
    counting.count_divergence(warp, place)


@routine
def set_aside(warp: Warp, mask: int, segment: int) -> None:
    move(warp, mask, segment)


@routine
def scatter(warp: Warp, place: int, mask: int, segments: Words) -> None:
    targets = segments.lanes
    warp.keys.lanes = warp.keys.lanes.replace(mask, targets + warp.frame.rank)
    if targets.equal(targets.keep(mask, 0).max()) & mask != mask:
        counting.count_divergence(warp, place)


@routine
def _new_frame(launch: Launch, function: Function) -> Frame:
    frame = Frame(allocate(launch, Frame.SIZE + function.frame_bytes))
    frame.function = function
    frame.local = launch.nowhere
    if function.local_bytes:
        local = frame.local = Region(allocate(launch, Region.SIZE))
        local.space = Space.LOCAL
        local.size = function.local_bytes
        local.data = Bytes(allocate(launch, LANES * local.size))
        local.flags = Bytes(allocate(launch, LANES * local.size))
    return frame


@routine
def open_frame(warp: Warp, function: Function, mask: int, depth: int) -> Frame:
    launch = warp.launch
    frame = function.spare or _new_frame(launch, function)
    function.spare = frame.spare
    frame.depth = depth
    frame.rank = (DEEPEST_CALL - depth) << SEGMENT_BITS
    frame.members = mask
    fill_bytes(frame.registers.address, launch.filler, function.frame_bytes)
    if function.local_bytes:
        local = frame.local
        local.start = LOCAL_WINDOW + ((2 * depth + 1) << (LOCAL_SLOT_BITS - 1))
        local.unset = LANES * local.size
        fill_bytes(local.data.address, launch.filler, local.unset)
        fill_bytes(local.flags.address, 0, local.unset)
        launch.fuel -= local.unset // _BYTES_PER_INSTRUCTION // LANES
    warp.frames.lanes = warp.frames.lanes.replace(mask, frame.address)
    warp.keys.lanes = warp.keys.lanes.replace(mask, frame.rank)
    return frame


@routine
def call(warp: Warp, function: Function, mask: int, place: int, resume: int, results: int, use: int) -> int:
    """The callee's registers, for the arguments; 0 if the launch stops. `use` is as in `lowering.uses`."""
    caller = warp.frame
    place = place_of(warp, place)
    if function and not function.code:
        ask(warp, Event.FIND_FUNCTION, place, function.index, -1)
    if caller.depth + 1 == DEEPEST_CALL:
        ask(warp, Event.STACK_OVERFLOW, place, mask, 0)
    if warp.launch.stopped:
        return 0
    frame = open_frame(warp, function, mask, caller.depth + 1)
    frame.caller = caller
    frame.resume = resume
    frame.results = results
    frame.place = place
    frame.compared = use & 1 or (use & 2 and caller.compared)
    return frame.registers.address


@routine
def find_function(warp: Warp, place: int, index: int, signature: int) -> int:
    return ask(warp, Event.FIND_FUNCTION, place_of(warp, place), index, signature)


@inlined
def _leave(frame: Frame, mask: int) -> None:
    frame.members &= ~mask
    if not frame.members:
        frame.spare = frame.function.spare
        frame.function.spare = frame


@routine
def return_from_call(warp: Warp, mask: int) -> None:
    frame = warp.frame
    warp.frames.lanes = warp.frames.lanes.replace(mask, frame.caller.address)
    warp.keys.lanes = warp.keys.lanes.replace(mask, frame.caller.rank + frame.resume)
    _leave(frame, mask)


@routine
def exit_threads(warp: Warp, mask: int) -> None:
    warp.live &= ~mask
    frame = warp.frame
    while frame:
        _leave(frame, mask)
        frame = frame.caller
