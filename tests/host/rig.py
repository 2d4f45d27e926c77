"""Builds host code and runs it on either backend."""

from pathlib import Path

import numpy as np
import pytest

from grader.backends.records import Array, FunctionCall, Job, ProgramCall, Scalar
from grader.build.host import HostEntry, start_host_build
from grader.build.records import Recipe
from grader.spec.models import Arg

FIXTURES = Path(__file__).with_name("fixtures")
BOTH = pytest.mark.parametrize("rig", ["emulator", pytest.param("gpu", marks=pytest.mark.gpu)], indirect=True)
ON_GPU = pytest.mark.parametrize("rig", [pytest.param("gpu", marks=pytest.mark.gpu)], indirect=True)

TWICE_ARGS = [
    Arg(name="a", type="float", shape=["n"]),
    Arg(name="b", type="float", shape=["n"], role="output"),
    Arg(name="n", type="int"),
    Arg(name="mode", type="int"),
    Arg(name="count", type="int", role="result"),
]
TWICE = HostEntry("twice", TWICE_ARGS)
PROGRAM = HostEntry()


class Rig:
    def __init__(self, workshop, backend, gpu_arch):
        self.workshop, self.backend, self.gpu_arch = workshop, backend, gpu_arch

    def build(self, sources, entry=PROGRAM, provided=None, units=None, **recipe):
        """`sources` is a fixture's name, or texts by file name."""
        if isinstance(sources, str):
            sources = {sources: (FIXTURES / sources).read_text("utf-8")}
        units = units or tuple(name for name in sources if name.endswith((".cu", ".cpp")))
        files, given = (
            {name: text.encode() for name, text in it.items()} for it in (sources, provided or {})
        )
        recipe = Recipe(files, units, given, gpu_arch=self.gpu_arch, **recipe)
        return start_host_build(self.workshop, recipe, entry).result()

    def run(self, build, call, seconds=20, instructions=10**7, **job):
        assert build.gpu_binary if self.gpu_arch else build.program, build.findings
        return self.backend.run(Job(build, call, instructions, seconds, **job))

    def twice(self, mode, n=100, memory="host", **job):
        return self.run(self.build("twice.cu", TWICE), twice_call(MODES.index(mode), n, memory), **job)

    def program(self, name, *argv, entry=PROGRAM, **job):
        return self.run(self.build(name, entry), ProgramCall(argv), **job)


def values(n):
    return np.arange(1, n + 1, dtype="float32")


def twice_call(mode, n, memory="host", start=None):
    return FunctionCall(
        (
            Array("a", "float32", (n,), "input", values(n) if start is None else start, memory),
            Array("b", "float32", (n,), "output", None, memory),
            Scalar("n", "int32", n),
            Scalar("mode", "int32", mode),
            Array("count", "int32", (), "result"),
        )
    )


def line_of(fixture, words):
    lines = (FIXTURES / fixture).read_text("utf-8").splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if words in line)
    return number


def only(execution, kind):
    found = [finding for finding in execution.findings if finding.kind == kind]
    assert len(found) == 1, execution.findings
    return found[0]


MODES = (
    (FIXTURES / "twice.cu")
    .read_text("utf-8")
    .partition("enum Mode {")[2]
    .partition("}")[0]
    .replace(",", " ")
    .split()
)
