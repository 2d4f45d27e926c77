"""What a confined process may do, and what became of it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

Stopped = Literal["time", "memory", "output", "file"]
Target = Sequence[str | Path] | Callable[[], object]
"""A command line, or a function to call in a fork of this process. An int that it returns is its status."""


class Policy(Struct, frozen=True, kw_only=True):
    read: tuple[Path, ...] = ()
    """May be read and executed, beside the system's libraries, headers and compilers."""
    scratch: Path | None = None
    """The only writable folder. It is also the working directory and TMPDIR."""
    seconds: float | None = 60.0
    """Time spent waiting for a busy machine does not count."""
    memory_bytes: int = 2 << 30
    """Resident memory of all the processes together. What a fork inherits is free."""
    file_bytes: int = 256 << 20
    """How much the scratch folder may grow. The kernel also holds any one file or memfd to this size."""
    output_bytes: int = 16 << 20
    """stdout and stderr together."""
    processes: bool = False
    """For compilers. Without it there may be threads, but no further processes."""
    gpu: bool = False
    env: dict[str, str] = {}
    """Added to a minimal environment. Nothing else of the grader's is passed on."""


class Finished(Struct, frozen=True):
    status: int
    """The exit status, or minus the signal that ended it."""
    stdout: bytes
    stderr: bytes
    stopped: Stopped | None = None
    """The limit that it passed."""


class Launch(Struct, frozen=True):
    """One call of `Sandbox.start`."""

    target: Target
    policy: Policy
    stdin: Path | None
    keep_fds: tuple[int, ...]
    passthrough: bool
    user: int | None
