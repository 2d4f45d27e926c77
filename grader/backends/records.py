"""The one small interface of both backends: a `Job` goes in, an `Execution` comes out.

A backend never sees expected values, and never judges output.
"""

import math
from typing import Any, Literal, Protocol

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from grader.build.records import Build
from grader.counters import Dim3, HostCounts, LaunchRecord
from grader.findings import Finding

Values = NDArray[Any]

MOST_PRINTED = 1 << 20
POISON_BYTE = 0xFF
"""Fills unset memory. As any float type it is a NaN that arithmetic carries along."""
FLUSH_BYTES = 256 << 20
"""Writing this much displaces all that any GPU's L2 cache holds."""
GUARD_BYTES = 64 << 10
"""Of poison on each side of an array on a GPU, which does not notice a small overrun."""


class Scalar(Struct, frozen=True, tag=True):
    name: str
    dtype: str
    """A NumPy type name, as in `Array`."""
    value: int | float


class Array(Struct, frozen=True, tag=True):
    """Passed by pointer. The role `result` is a host function's return value, with an empty shape."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    role: Literal["input", "output", "inout", "result"]
    start: np.ndarray | None = None
    """May be a read-only map of a large file. None means unset: the backend calls `poison`."""
    memory: Literal["host", "device", "managed", "constant"] = "device"
    """`constant` is no parameter: it is copied into the `__constant__` variable of this name."""

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


class Record(Struct, frozen=True, tag=True):
    """A struct passed by value. Its arrays are named `record.field`."""

    name: str
    fields: tuple[Scalar | Array, ...]


Argument = Scalar | Array | Record


class KernelCall(Struct, frozen=True, tag=True):
    symbol: str
    grid: Dim3
    block: Dim3
    shared_bytes: int
    arguments: tuple[Argument, ...]


class FunctionCall(Struct, frozen=True, tag=True):
    arguments: tuple[Argument, ...]


class ProgramCall(Struct, frozen=True, tag=True):
    """Inputs are paths of files in the grader's cache, because they can be hundreds of megabytes."""

    argv: tuple[str, ...] = ()
    stdin: str | None = None
    files: dict[str, str] = field(default_factory=dict)
    """Name in the program's working folder -> the file to put there."""
    collect: tuple[str, ...] = ()
    """Files to bring back from the working folder."""
    output_bytes: int = 1 << 20
    """The most that stdout, or any one file, may hold."""


class Job(Struct, frozen=True):
    build: Build
    call: KernelCall | FunctionCall | ProgramCall
    instructions: int
    """The emulator's budget, over all launches."""
    seconds: float
    """The wall clock behind it, and the only limit on a GPU."""
    lucky: bool = False
    """Emulate with warps in step, invalid and unset reads giving zero, and invalid writes dropped."""
    profile: bool = False
    """Also count loads per element, which costs time and memory."""
    timed_calls: int = 0
    """On a GPU: measure up to this many calls, and at least one, each with the L2 cache empty."""
    most_printed: int = MOST_PRINTED
    """Bytes of printf in one emulated launch."""
    most_launches: int | None = None
    """For emulated host code, which `seconds` limits too."""

    @property
    def is_kernel(self) -> bool:
        return isinstance(self.call, KernelCall)

    @property
    def elements(self) -> int:
        """In all the arrays that it passes."""
        arrays = [] if isinstance(self.call, ProgramCall) else arrays_of(self.call.arguments)
        return sum(math.prod(array.shape) for array in arrays)


class Execution(Struct, frozen=True):
    finished: bool
    """False when a finding (crash, timeout, limit, unsupported...) stopped the code, leaving no outputs."""
    findings: tuple[Finding, ...] = ()
    """Includes `input-modified`, since only the backend holds the inputs afterwards."""
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    """Every array whose role is not `input`. For a program: from its last call of the watched function."""
    scalars: dict[str, int | float] = field(default_factory=dict)
    """For a program: the scalar arguments of that call."""
    stdout: bytes = b""
    """Device printf included. For a kernel or a function, cut to a few kilobytes."""
    stderr: bytes = b""
    exit_status: int = 0
    files: dict[str, bytes] = field(default_factory=dict)
    launches: tuple[LaunchRecord, ...] = ()
    """Empty on a GPU, like `host`."""
    host: HostCounts = HostCounts()
    milliseconds: tuple[float, ...] = ()
    """Of each timed call, if the job finished. The outputs are the last one's."""


class Backend(Protocol):
    name: Literal["emulator", "gpu"]

    def run(self, job: Job) -> Execution:
        """Raises only `MachineError`: whatever the student's code does comes back as findings."""

    def release(self) -> None:
        """Ends or scrubs whatever ran one student's code, before the next student's."""

    def close(self) -> None: ...


def arrays_of(arguments: tuple[Argument, ...]) -> list[Array]:
    flat = (leaf for arg in arguments for leaf in (arg.fields if isinstance(arg, Record) else (arg,)))
    return [leaf for leaf in flat if isinstance(leaf, Array)]


def poison(dtype: str) -> Values:
    """What each element of an unset output holds before the call.

    All ones would be -1 as an integer, a likely right answer. Floats get a NaN with a payload of its own, so
    that an element that was never written differs from one that was computed from unset memory.
    """
    kind = np.dtype(dtype)
    if kind.kind == "f":
        bits = {2: 0xFEA5, 4: 0xFFC5A5A5, 8: 0xFFFDA5A5A5A5A5A5}[kind.itemsize]
        return np.array(bits, f"u{kind.itemsize}").view(kind)
    return np.full(kind.itemsize, 0xA5, np.uint8).view(kind).reshape(())
