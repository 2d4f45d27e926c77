"""Where each lane is: branches, calls and returns."""

from grader.backends.emulator import addresses
from grader.backends.emulator.checks import counting
from grader.backends.emulator.native import LANES, Bytes, Words, copy_bytes, fill_bytes, inlined, routine
from grader.backends.emulator.runtime.events import Event, allocate, ask, place_of
from grader.backends.emulator.runtime.state import (
    FAR,
    ROW,
    SEGMENT_BITS,
    Frame,
    Function,
    Launch,
    Region,
    Space,
    Warp,
)

_BYTES_PER_INSTRUCTION = 32
"""Clearing a large frame takes time, so it is charged to the budget."""


@inlined
def move(warp: Warp, mask: int, segment: int) -> None:
    warp.keys.lanes = warp.keys.lanes.replace(mask, warp.frame.rank + segment)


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
        frame.local = Region(allocate(launch, Region.SIZE * (1 + function.local_variables)))
        data = Bytes(allocate(launch, LANES * function.local_bytes))
        flags = Bytes(allocate(launch, LANES * function.local_bytes))
        for index in range(1 + function.local_variables):
            local = frame.local + index
            local.space = Space.LOCAL
            local.stride = function.local_bytes
            local.first = function.local_starts[index - 1] if index else 0
            local.size = (function.local_starts[index] if index else function.local_bytes) - local.first
            local.data = data + local.first
            local.flags = flags + local.first
            local.unset = FAR
    return frame


@routine
def open_frame(warp: Warp, function: Function, mask: int, depth: int) -> Frame:
    launch = warp.launch
    frame = function.spare or _new_frame(launch, function)
    function.spare = frame.spare
    frame.depth = depth
    frame.rank = (addresses.DEEPEST_CALL - depth) << SEGMENT_BITS
    frame.members = mask
    fill_bytes(frame.registers.address, launch.filler, function.frame_bytes)
    if function.local_bytes:
        start = addresses.LOCAL_WINDOW + ((2 * depth + 1) << (addresses.LOCAL_SLOT_BITS - 1))
        for index in range(1 + function.local_variables):
            local = frame.local + index
            local.start = start + (index << addresses.LOCAL_VARIABLE_SHIFT) + local.first
        fill_bytes(frame.local.data.address, launch.filler, LANES * function.local_bytes)
        fill_bytes(frame.local.flags.address, 0, LANES * function.local_bytes)
        launch.fuel -= function.local_bytes // _BYTES_PER_INSTRUCTION
    warp.frames.lanes = warp.frames.lanes.replace(mask, frame.address)
    warp.keys.lanes = warp.keys.lanes.replace(mask, frame.rank)
    return frame


@routine
def call(
    warp: Warp,
    function: Function,
    mask: int,
    place: int,
    resume: int,
    arguments: int,
    words: int,
    results: int,
    use: int,
) -> None:
    """`use` says what becomes of the result, as in `lowering.uses`."""
    caller = warp.frame
    place = place_of(warp, place)
    if function and not function.code:
        ask(warp, Event.FIND_FUNCTION, place, function.pointer, -1)
    if caller.depth + 1 == addresses.DEEPEST_CALL:
        ask(warp, Event.STACK_OVERFLOW, place, mask, 0)
    if warp.launch.stopped:
        return
    frame = open_frame(warp, function, mask, caller.depth + 1)
    frame.caller = caller
    frame.resume = resume
    frame.results = results
    frame.place = place
    frame.compared = use & 1 or (use & 2 and caller.compared)
    copy_bytes(frame.registers.address, arguments, ROW * words)


@routine
def find_function(warp: Warp, place: int, pointer: int, signature: int) -> int:
    return ask(warp, Event.FIND_FUNCTION, place_of(warp, place), pointer, signature)


@inlined
def _leave(frame: Frame, mask: int) -> None:
    frame.members &= ~mask
    if not frame.members:
        frame.spare = frame.function.spare
        frame.function.spare = frame


@routine
def return_from_call(warp: Warp, mask: int, results: Words, words: int) -> None:
    frame = warp.frame
    for word in range(words):
        row = Words(frame.results) + LANES * word
        row.lanes = row.lanes.replace(mask, (results + LANES * word).lanes)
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
