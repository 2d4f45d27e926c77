"""Which files a confined process may touch."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Literal

from grader.sandbox.records import Launch

Access = Literal["list", "read", "device", "files", "folders"]
Rule = tuple[str, Access]

PACKAGE = Path(__file__).resolve().parent.parent

# Not all of /usr: images often keep a course's own files in /usr/src, /usr/share or /usr/local/NAME.
SYSTEM = (
    "bin lib lib32 lib64 usr/bin usr/include usr/lib usr/lib32 usr/lib64 usr/libexec usr/*-linux-gnu "
    "usr/local/bin usr/local/include usr/local/lib usr/local/lib64 usr/local/libexec usr/local/cuda* "
    "usr/local/nvidia usr/share/zoneinfo etc/ld.so.cache etc/localtime dev/random dev/urandom "
    "proc/cpuinfo proc/meminfo sys/devices/system/cpu"
)
GPU_READ = "sys proc/driver proc/devices proc/modules proc/filesystems proc/sys/vm"
GPU_DEVICES = "dev/nvidia* dev/dxg"


def rules(launch: Launch) -> list[Rule]:
    policy = launch.policy
    found = [*_system(), ("/dev/null", "device"), ("/dev/zero", "device")]
    named = [*policy.read, *filter(None, [launch.stdin])]
    if callable(launch.target):
        found += _python()
    elif "/" in str(launch.target[0]):
        named.append(Path(policy.scratch or "", launch.target[0]))
    found += _readable(named, _answers())
    if policy.gpu:
        found += _gpu()
    if policy.scratch:
        # A student's program makes no folders: a deep or unlistable one could defeat the clean-up.
        trusted = policy.processes or launch.passthrough or callable(launch.target)
        found.append((str(policy.scratch.resolve()), "folders" if trusted else "files"))
    return found


@cache
def _answers() -> tuple[Path, ...]:
    """Where the bundled solutions are, in an installed package and in a checkout."""
    beside = (PACKAGE.parent / name for name in ("assignments", "reference", "submissions"))
    return tuple(path for path in (PACKAGE / "bundled", *beside) if path.is_dir())


@cache
def _private() -> tuple[Path, ...]:
    places = (os.path.expanduser("~"), tempfile.gettempdir())  # noqa: PTH111 (Path.home may raise)
    return (*(Path(place).resolve() for place in places), *_answers())


@cache
def _system() -> tuple[Rule, ...]:
    return tuple(_readable(_matches(SYSTEM), (PACKAGE, *_private())))


@cache
def _python() -> tuple[Rule, ...]:
    """What an import needs. `sys.path` also holds the user's own folder, which is left out."""
    libraries = [Path(prefix, name) for prefix in (sys.prefix, sys.base_prefix) for name in ("lib", "lib64")]
    sites = [
        Path(entry)
        for entry in sys.path
        if Path(entry).is_absolute() and any(Path(entry).glob("*.dist-info"))
    ]
    found = list(_readable([*libraries, *sites, PACKAGE], _private()))
    # Imports list the folders that they search, and those around the solutions were not granted whole.
    return (*found, *((str(folder), "list") for folder in (*libraries, *sites, PACKAGE)))


def _gpu() -> list[Rule]:
    driver = [Path(entry) for entry in os.environ.get("LD_LIBRARY_PATH", "").split(":") if entry[:1] == "/"]
    libraries = [
        file for folder in driver for pattern in ("libcuda*", "libnv*") for file in folder.glob(pattern)
    ]
    found: list[Rule] = [(str(path), "read") for path in (*_matches(GPU_READ), *libraries)]
    return found + [(str(path), "device") for path in _matches(GPU_DEVICES)]


def _matches(patterns: str) -> list[Path]:
    return [path for pattern in patterns.split() for path in Path("/").glob(pattern)]


def _readable(roots: Iterable[Path], hidden: tuple[Path, ...]) -> Iterator[Rule]:
    for root in sorted({root.resolve() for root in roots}):
        yield from ((str(path), "read") for path in _around(root, hidden))


def _around(root: Path, hidden: tuple[Path, ...]) -> Iterator[Path]:
    """Landlock can only grant, so a folder with something hidden inside is granted entry by entry."""
    if not any(path != root and path.is_relative_to(root) for path in hidden):
        yield root
        return
    for entry in root.iterdir():
        if entry not in hidden and not entry.is_symlink():
            yield from _around(entry, hidden)
