"""Which work the host has waited for.

The emulator does everything at once. On a GPU the work might not be done yet, so each stream, each event and
the host carry a clock: for every stream, how much of its work is known to be finished.
"""

from msgspec import Struct, field

from grader.backends.host.places import Frames
from grader.backends.host.runtime.memory import Region
from grader.backends.records import Values

Clock = dict[int, int]
DEFAULT_STREAM, LEGACY_STREAM, PER_THREAD_STREAM = 0, 1, 2


class Stream(Struct):
    handle: int
    follows_default: bool = True
    clock: Clock = field(default_factory=dict)


class Event(Struct):
    is_timed: bool
    clock: Clock | None = None
    milliseconds: float = 0.0
    launches_before: int = 0


class Work(Struct):
    """A launch, or an asynchronous copy."""

    stream: int
    number: int
    frames: Frames
    kernel: str | None
    changes: list[tuple[Region, Values]] = []
    """Memory that the host can see, with a flag for each byte that the work changed."""
    width: int = 4
    """The likely size of the elements that it wrote."""


class Order:
    def __init__(self) -> None:
        self.streams = {handle: Stream(handle) for handle in (DEFAULT_STREAM, PER_THREAD_STREAM)}
        self.streams[LEGACY_STREAM] = self.streams[DEFAULT_STREAM]
        self.events: dict[int, Event] = {}
        self.unfinished: list[Work] = []
        self._retired: Clock = {}
        self._issued: Clock = {}

    def everything(self) -> Clock:
        return dict(self._issued)

    def reach(self, stream: Stream) -> Clock:
        """What is finished when something that is put into this stream now has run."""
        default = self.streams[DEFAULT_STREAM]
        if stream is default:
            merge(stream.clock, self._retired)
            for other in self.streams.values():
                if other.follows_default:
                    merge(stream.clock, other.clock)
        elif stream.follows_default:
            merge(stream.clock, default.clock)
        return stream.clock

    def add(self, stream: Stream, frames: Frames, kernel: str | None) -> Work:
        self.reach(stream)[stream.handle] = self._issued[stream.handle] = (
            self._issued.get(stream.handle, 0) + 1
        )
        self.unfinished.append(Work(stream.handle, self._issued[stream.handle], frames, kernel))
        return self.unfinished[-1]

    def retire(self, stream: Stream) -> None:
        """Its work goes on, and the default stream still waits for it."""
        del self.streams[stream.handle]
        if stream.follows_default:
            merge(self._retired, stream.clock)

    def due(self, clock: Clock) -> list[Work]:
        return [work for work in self.unfinished if work.number <= clock.get(work.stream, 0)]

    def finish(self, clock: Clock) -> list[Work]:
        done = self.due(clock)
        self.unfinished = [work for work in self.unfinished if work.number > clock.get(work.stream, 0)]
        return done


def merge(clock: Clock, other: Clock) -> None:
    for stream, number in other.items():
        clock[stream] = max(number, clock.get(stream, 0))
