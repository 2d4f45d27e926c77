"""What routines leave to Python: findings, memory, compiling, and whatever else is rare."""

from enum import IntEnum, auto

from grader.backends.emulator.native import inlined, invoke, routine
from grader.backends.emulator.runtime.state import Launch, Warp

_MIXER = 0x2545F4914F6CDD1D
_SETTLED = 1024


class Event(IntEnum):
    MORE_MEMORY = auto()
    FIND_FUNCTION = auto()
    LIBRARY_CALL = auto()
    FENCE = auto()
    SIGNAL = auto()
    INVALID_ACCESS = auto()
    UNSET_READ = auto()
    CONFLICT = auto()
    EARLY_EXIT = auto()
    SPLIT_BARRIER = auto()
    OUTSIDE_MASK = auto()
    ABSENT_LANES = auto()
    IDLE_SOURCE = auto()
    DEADLOCK = auto()
    STACK_OVERFLOW = auto()
    TRAP = auto()
    UNSUPPORTED = auto()


@inlined
def ask(warp: Warp, event: int, first: int, second: int, third: int) -> int:
    return invoke(warp.launch.python, event, warp, first, second, third)


@inlined
def mix(hashed: int, value: int) -> int:
    product = (hashed ^ value) * _MIXER
    return product ^ ((product >> 32) & 0xFFFFFFFF)


@inlined
def is_settled(launch: Launch, key: int) -> int:
    return launch.settled[key & (_SETTLED - 1)] == key


@inlined
def settle(launch: Launch, key: int) -> None:
    launch.settled[key & (_SETTLED - 1)] = key


@routine
def report_once(warp: Warp, event: int, cause: int, first: int, second: int, third: int) -> None:
    key = mix(mix(0, event), cause)
    if not is_settled(warp.launch, key):
        settle(warp.launch, key)
        ask(warp, event, first, second, third)


@inlined
def place_of(warp: Warp, place: int) -> int:
    return place or warp.frame.place


@routine
def raise_event(warp: Warp, event: int, place: int, mask: int, detail: int) -> None:
    """For compiled kernels."""
    if mask and not warp.launch.stopped:
        ask(warp, event, place_of(warp, place), mask, detail)


@inlined
def tick(launch: Launch) -> int:
    launch.time += 1
    return launch.time


@routine
def allocate(launch: Launch, size: int) -> int:
    """Zeroed memory that lasts as long as the launch."""
    size = (size + 63) & ~63
    if launch.arena + size > launch.arena_end:
        invoke(launch.python, Event.MORE_MEMORY, 0, size, 0, 0)
    launch.arena += size
    return launch.arena - size
