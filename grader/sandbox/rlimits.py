"""The limits that the kernel keeps, set afresh so that the user's `ulimit` cannot decide a grade."""

import resource
from math import ceil

from msgspec import Struct

from grader.errors import MachineError
from grader.sandbox.records import Launch

OPEN_FILES = 1024
STACK_BYTES = 8 << 20
LEAST_ADDRESS_BYTES = 6 << 30
LEAST_CPU_SECONDS = 120


class _Need(Struct, frozen=True):
    kind: int
    least: int
    what: str
    option: str
    unit: int = 1024
    """Of bash's `ulimit`."""


def demand_room(launch: Launch) -> None:
    """A hard limit cannot be lifted, and running into it would look like the code's own failure."""
    needs = [
        _Need(resource.RLIMIT_STACK, STACK_BYTES, "stack size", "s"),
        _Need(resource.RLIMIT_AS, LEAST_ADDRESS_BYTES, "virtual memory", "v"),
        _Need(resource.RLIMIT_DATA, LEAST_ADDRESS_BYTES, "data size", "d"),
        _Need(resource.RLIMIT_CPU, LEAST_CPU_SECONDS, "CPU time", "t", unit=1),
    ]
    if not launch.passthrough:
        needs.append(_Need(resource.RLIMIT_FSIZE, launch.policy.file_bytes, "file size", "f"))
    for need in needs:
        if (allowed := _at_most_hard(need.kind, need.least)) < need.least:
            raise MachineError(
                f"the limit on {need.what} (ulimit -H{need.option}) is {allowed // need.unit}, and the "
                f"grader needs {ceil(need.least / need.unit)}. Fix: use a shell or a job with a higher limit"
            )


def apply(launch: Launch) -> None:
    policy = launch.policy
    for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_CPU, resource.RLIMIT_NPROC):
        resource.setrlimit(kind, (resource.getrlimit(kind)[1],) * 2)
    if not launch.passthrough:
        # Only the soft limit, since g++ raises its own.
        resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, resource.getrlimit(resource.RLIMIT_STACK)[1]))
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: policy.file_bytes + 1,
        resource.RLIMIT_NOFILE: OPEN_FILES,
    }
    if not callable(launch.target):
        # A backstop only: it counts untouched pages, and a refused malloc looks like a crash.
        limits[resource.RLIMIT_DATA] = 2 * policy.memory_bytes + (4 << 30)
    for kind, wanted in limits.items():
        resource.setrlimit(kind, (_at_most_hard(kind, wanted),) * 2)


def _at_most_hard(kind: int, wanted: int) -> int:
    hard = resource.getrlimit(kind)[1]
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
