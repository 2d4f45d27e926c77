"""The runtime's machine code, which is compiled once for each machine and kept on disk."""

from contextlib import suppress
from functools import cache

from grader import cache as disk
from grader.backends.emulator.checks import bounds, counting, read_log, signals
from grader.backends.emulator.native import Bytes, jit, translate
from grader.backends.emulator.runtime import (
    access,
    async_copy,
    barriers,
    convergence,
    events,
    frames,
    patterns,
    scheduler,
)
from grader.backends.emulator.runtime.state import LoggedRead, Pattern

SCRATCH_BYTES = 4 << 20

_EXPORTED: tuple[translate.Routine, ...] = (
    access.access_generic,
    access.access_shared,
    async_copy.commit_copies,
    async_copy.start_copy,
    async_copy.wait_for_copies,
    barriers.arrive,
    bounds.locate,
    convergence.check_shuffle,
    convergence.converge,
    convergence.order_warp,
    counting.charge,
    events.raise_event,
    frames.call,
    frames.exit_threads,
    frames.find_function,
    frames.return_from_call,
    frames.scatter,
    frames.set_aside,
    scheduler.run,
    signals.fence,
)


class Library:
    def __init__(self) -> None:
        self._engine = jit.Engine()
        self._engine.add_object(_machine_code())
        self.addresses = {each: self._engine.address_of(translate.symbol_of(each)) for each in _EXPORTED}
        self.patterns = Pattern.new(patterns.PATTERNS)
        self.log = LoggedRead.new(read_log.CAPACITY)
        self.scratch = Bytes.new(SCRATCH_BYTES)


@cache
def library() -> Library:
    return Library()


def _machine_code() -> bytes:
    folder = disk.entry("runtime", jit.host())
    with suppress(FileNotFoundError):
        return (folder / "runtime.o").read_bytes()
    code = jit.optimised_object(translate.translate(_EXPORTED))
    with disk.publishing(folder) as draft:
        (draft / "runtime.o").write_bytes(code)
    return code
