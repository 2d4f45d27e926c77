"""What a process group is using, as /proc shows it."""

# This runs many times a second, so it does without pathlib.
# ruff: noqa: PTH115, PTH116, PTH123, PTH208

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
# File pages are left out: the kernel can drop them, and large inputs are mapped from files.
MEMORY = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s*(\d+)", re.MULTILINE)
RESIDENT = re.compile(rb"^VmRSS:\s*(\d+)", re.MULTILINE)
STATE, PARENT, CPU_TIMES = 0, 1, slice(11, 15)
FileId = tuple[int, int]


class Usage(Struct):
    cpu_seconds: float = 0.0
    memory_bytes: int = 0
    memfd_bytes: int = 0
    """Resident memory shows these only while they are mapped."""
    unnamed_file_bytes: int = 0
    """Files that are open but deleted, which a walk of the scratch folder misses."""
    threads: int = 0
    wants_to_run: bool = False


class Meter:
    """Made before the fork, so that it knows what the child merely inherits."""

    def __init__(self, inherited_fds: tuple[int, ...], may_fork: bool) -> None:
        self._may_fork = may_fork
        self._own_memory = _memory("/proc/self")
        self._own_program = os.stat("/proc/self/exe")
        self._inherited = {(info.st_dev, info.st_ino) for info in map(os.fstat, inherited_fds)}

    def measure(self, group: int) -> Usage:
        usage = Usage()
        seen = set(self._inherited)
        for pid in _members(group) if self._may_fork else [group]:
            with suppress(OSError, IndexError):  # it ended meanwhile
                self._add(usage, f"/proc/{pid}", seen)
        return usage

    def _add(self, usage: Usage, process: str, seen: set[FileId]) -> None:
        usage.cpu_seconds += sum(map(int, _fields(process)[CPU_TIMES])) / TICKS_PER_SECOND
        states = {}
        for thread in os.listdir(f"{process}/task"):
            with suppress(OSError, IndexError):
                states[thread] = _fields(f"{process}/task/{thread}")[STATE]
        usage.threads += len(states)
        usage.wants_to_run |= not {b"R", b"D"}.isdisjoint(states.values())
        # The first thread shows no memory or files once it has exited, although others may go on.
        if living := next((thread for thread, state in states.items() if state != b"Z"), None):
            task = f"{process}/task/{living}"
            memory = _memory(task)
            with suppress(PermissionError):
                if os.path.samestat(os.stat(f"{task}/exe"), self._own_program):
                    memory = max(0, memory - self._own_memory)
            usage.memory_bytes += memory
            _add_unnamed_files(usage, task, seen)


def children() -> Iterator[int]:
    for pid in _all_pids():
        with suppress(OSError, IndexError):
            if int(_fields(f"/proc/{pid}")[PARENT]) == os.getpid():
                yield pid


def out_of_memory_kills() -> int:
    """How often the kernel has killed a process, anywhere on the machine, for want of memory."""
    with suppress(OSError):
        return sum(map(int, re.findall(rb"\noom_kill (\d+)", _read("/proc/vmstat"))))
    return 0


def _add_unnamed_files(usage: Usage, task: str, seen: set[FileId]) -> None:
    for fd in os.listdir(f"{task}/fd"):
        with suppress(OSError):
            info = os.stat(f"{task}/fd/{fd}")
            if stat.S_ISREG(info.st_mode) and not info.st_nlink and (info.st_dev, info.st_ino) not in seen:
                seen.add((info.st_dev, info.st_ino))
                if os.readlink(f"{task}/fd/{fd}").startswith("/memfd:"):
                    usage.memfd_bytes += info.st_blocks * 512
                else:
                    usage.unnamed_file_bytes += info.st_blocks * 512


def _members(group: int) -> Iterator[int]:
    for pid in _all_pids():
        with suppress(OSError):
            if os.getpgid(pid) == group:
                yield pid


def _all_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def _memory(task: str) -> int:
    status = _read(f"{task}/status")
    return 1024 * sum(map(int, MEMORY.findall(status) or RESIDENT.findall(status)))


def _fields(task: str) -> list[bytes]:
    """The fields after the program's name, which may itself hold spaces and brackets."""
    return _read(f"{task}/stat").rpartition(b")")[2].split()


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()
