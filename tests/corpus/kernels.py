"""Reads the corpus. Comments in its CUDA files say how to launch each kernel, and what to expect.

Above a kernel, with Python expressions over the makers of `Data`:

    // <<<grid, block, shared bytes>>>(arguments..., constant_array=...)
    // gives EXPRESSION   is true of the arrays afterwards; `before` has their starting values
    // within 1e-6        PTX does not define the result to the bit
    // varies NAME        the order of atomics decides this array
    // lucky              despite its bug, the output is right when luck is on its side

At the end of a line, separated by semicolons:

    // error: KIND, warning: KIND         a finding must name this line
    // may fail: KIND, may warn: KIND     a finding may name this line
"""

import re
import zlib
from functools import cache
from pathlib import Path

import numpy as np
from msgspec import Struct

from grader.backends.records import Array, Scalar
from grader.spec.types import DTYPES

HERE = Path(__file__).parent
FOLDERS = ("right", "libraries", "bugs")
KERNEL = re.compile(
    r"^// <<<(?P<launch>.*)>>>(?P<arguments>.*)\n(?P<notes>(?://.*\n)*)"
    r"__global__ void (?:__launch_bounds__\S+ \S+ )?(?P<name>\w+)\((?P<parameters>[^)]*)\)"
    r"(?:.*\}$|(?s:.*?)^\})",
    re.MULTILINE,
)
MARK = re.compile(r"(?://|;) (error|warning|may fail|may warn): ([a-z-]+)")
SEVERITIES = {"error": "error", "may fail": "error", "warning": "warning", "may warn": "warning"}


class Mark(Struct, frozen=True, order=True):
    line: int
    kind: str
    severity: str


class Kernel(Struct, frozen=True):
    name: str
    folder: str
    file: str
    line: int
    """Of its declaration, where a finding without a line is marked."""
    lines: range
    """The helpers above a kernel count as its own."""
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared_bytes: int
    arguments: tuple[Array | Scalar, ...]
    notes: dict[str, str]
    required: frozenset[Mark]
    allowed: frozenset[Mark]


class Unset(Struct):
    shape: tuple[int, ...]


class Data:
    """NumPy keeps the stream of `RandomState` the same for ever, as the recorded outputs need."""

    def __init__(self, name):
        self._random = np.random.RandomState(zlib.crc32(name.encode()))

    def real(self, *shape):
        return self._random.uniform(-1, 1, shape)

    def ints(self, low, high, *shape):
        return self._random.randint(low, high, shape)

    def shuffled(self, count):
        return self._random.permutation(count)

    def zeros(self, *shape):
        return np.zeros(shape)

    def unset(self, *shape):
        return Unset(shape)

    def evaluate(self, arguments):
        makers = {name: getattr(self, name) for name in ("real", "ints", "shuffled", "zeros", "unset")}
        return eval(f"(lambda *given, **constants: (given, constants)){arguments}", {"np": np, **makers})


def sources_in(folder):
    return {path.name: path.read_bytes() for path in sorted((HERE / folder).iterdir())}


@cache
def kernels_of(*folders):
    return [
        kernel
        for folder in folders
        for file, source in sources_in(folder).items()
        for kernel in _read(folder, file, source.decode())
    ]


def named(name):
    return next(kernel for kernel in kernels_of(*FOLDERS) if kernel.name == name)


def line_of(name, text):
    """The first line of the kernel that holds the text."""
    kernel = named(name)
    lines = (HERE / kernel.folder / kernel.file).read_text("utf-8").splitlines()
    return next(number for number, line in enumerate(lines, 1) if number >= kernel.line and text in line)


def _read(folder, file, source):
    matches = list(KERNEL.finditer(source))
    assert len(matches) == source.count("__global__"), f"a kernel in {file} has no launch above it"
    start = 0
    for match in matches:
        grid, block, shared_bytes = (*eval(match["launch"]), 0)[:3]
        marks = {
            Mark(_line(source, mark.start()), mark[2], SEVERITIES[mark[1]]): mark[1]
            for mark in reversed(list(MARK.finditer(source, start, source.index("\n", match.end()))))
        }
        lines = range(_line(source, start) + 1, _line(source, match.end()) + 1)
        start = match.end()
        yield Kernel(
            match["name"],
            folder,
            file,
            _line(source, match.start("name")),
            lines,
            _dim3(grid),
            _dim3(block),
            shared_bytes,
            _arguments(match),
            dict(re.findall(r"// (\w+) ?(.*)", match["notes"])),
            required=frozenset(mark for mark, word in marks.items() if not word.startswith("may")),
            allowed=frozenset(marks),
        )


def _line(source, offset):
    return source.count("\n", 0, offset) + 1


def _dim3(extents):
    return (*np.atleast_1d(extents).tolist(), 1, 1)[:3]


def _arguments(match):
    given, constants = Data(match["name"]).evaluate(match["arguments"])
    declared = zip(match["parameters"].split(","), given, strict=True)
    return (
        *(_argument(declaration, value) for declaration, value in declared),
        *(
            Array(name, "float32", values.shape, "input", values.astype("float32"), "constant")
            for name, values in constants.items()
        ),
    )


def _argument(declaration, value):
    *words, name = re.findall(r"\w+", declaration)
    dtype = DTYPES[" ".join(word for word in words if word not in ("const", "volatile", "__restrict__"))]
    if "*" not in declaration:
        return Scalar(name, dtype, value)
    if isinstance(value, Unset):
        return Array(name, dtype, value.shape, "output")
    return Array(name, dtype, value.shape, "input" if "const" in words else "inout", value.astype(dtype))
