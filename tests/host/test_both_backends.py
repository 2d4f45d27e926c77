"""What holds on the emulator and on a GPU alike."""

import numpy as np
import pytest

from grader.backends.records import Array, FunctionCall, ProgramCall, Record, Scalar
from grader.build.host import HostEntry
from grader.findings import errors
from grader.spec.models import Arg
from tests.host.rig import BOTH, MODES, TWICE_ARGS, line_of, only, values

pytestmark = BOTH
WATCH = HostEntry("twice", TWICE_ARGS, watch=True)


@pytest.mark.parametrize(
    ("mode", "memory"),
    [("RIGHT", "host"), ("IN_PLACE", "device"), ("IN_PLACE", "managed"), ("RESETS", "host")],
)
def test_a_right_function_gives_its_outputs_and_no_finding(rig, mode, memory):
    for n in (1, 1000):
        execution = rig.twice(mode, n, memory)
        assert (execution.finished, execution.findings) == (True, ())
        assert execution.outputs.keys() == {"b", "count"}
        assert execution.outputs["b"].tolist() == (2 * values(n)).tolist()
        assert execution.outputs["count"] == n


@pytest.mark.parametrize(
    ("mode", "words"),
    [("NULL_POINTER", "null pointer"), ("ASSERTS", "aborted"), ("EXITS", "with status 3")],
)
def test_a_crash_names_its_line_and_the_next_case_runs(rig, mode, words):
    execution = rig.twice(mode)
    crash = only(execution, "crash")
    assert not execution.finished
    assert words in crash.message
    assert (crash.file, crash.line) == ("twice.cu", line_of("twice.cu", f"= {mode})"))
    assert rig.twice("RIGHT").finished


def test_what_it_said_before_giving_up_is_shown(rig):
    assert only(rig.twice("EXITS"), "crash").detail == "giving up"


def test_endless_recursion_is_a_stack_overflow(rig):
    assert "overflowed its stack" in only(rig.twice("RECURSES"), "crash").message


@pytest.mark.parametrize(("mode", "kind", "seconds"), [("HANGS", "timeout", 0.3), ("BABBLES", "limit", 20)])
def test_code_without_end_is_stopped(rig, mode, kind, seconds):
    execution = rig.twice(mode, seconds=seconds)
    assert [found.kind for found in execution.findings] == [kind]
    assert not execution.finished
    assert len(execution.stdout) <= 4096
    assert rig.twice("RIGHT").finished


def test_a_changed_input_is_found(rig):
    assert "a[7] was changed from 8.0 to -1.0" in only(rig.twice("CHANGES_INPUT"), "input-modified").message


@pytest.mark.parametrize("mode", ["WRITES_PAST", "COPIES_BACK_PAST"])
def test_the_callers_arrays_are_guarded(rig, mode):
    assert "b[100], but b has 100 elements" in only(rig.twice(mode), "out-of-bounds").message


def test_a_kernel_that_faults_fails_only_its_case(rig):
    assert only(rig.twice("WILD_STORE"), "out-of-bounds").severity == "error"
    assert rig.twice("RIGHT").findings == ()


def test_a_refused_launch_has_its_line(rig):
    assert only(rig.twice("BIG_BLOCK"), "launch-error").line == line_of("twice.cu", "do double_it")
    assert not errors(rig.twice("CHECKS_BIG_BLOCK").findings)


def test_printing_comes_back_with_its_own_case(rig):
    assert rig.twice("PRINTS").stdout == b"from the host\nfrom the device\n"
    assert rig.twice("RIGHT").stdout == b""


@pytest.mark.parametrize(
    ("mode", "memory"), [("RIGHT", "host"), ("IN_PLACE", "device"), ("IN_PLACE", "managed")]
)
def test_watching_gives_the_last_call(rig, mode, memory):
    execution = rig.program("twice.cu", str(MODES.index(mode)), memory, entry=WATCH)
    assert (execution.findings, execution.stdout, execution.exit_status) == ((), b"5\n", 0)
    assert execution.scalars == {"n": 5, "mode": MODES.index(mode)}
    assert {name: array.tolist() for name, array in execution.outputs.items()} == {
        "b": [2, 4, 6, 8, 10],
        "count": 5,
    }


def test_a_program_that_ignores_its_kernels_fault_is_told(rig):
    assert only(rig.program("twice.cu", str(MODES.index("WILD_STORE")), "host"), "out-of-bounds")


GRID = """
#include "grid.h"
__constant__ float scale[2];
__global__ void fill(Grid grid) { grid.cells[threadIdx.x] = scale[threadIdx.x % 2]; }
extern "C" double paint(const Grid& from, double shift, Grid to) {
    Grid device = to;
    cudaMalloc(&device.cells, to.width * 4);
    fill<<<1, to.width>>>(device);
    cudaMemcpy(to.cells, device.cells, to.width * 4, cudaMemcpyDeviceToHost);
    cudaFree(device.cells);
    return from.cells[1] + shift;
}
int main() {
    float one[2] = {1, 2}, other[3];
    paint({2, one}, 0.5, {3, other});
}
"""


def test_structs_constants_references_and_c_linkage(rig):
    def grid(name, role):
        cells = Arg(name="cells", type="float", shape=[f"{name}_width"], role=role)
        return Arg(
            name=name, type="Grid", fields=[Arg(name="width", type="short", value=f"{name}_width"), cells]
        )

    args = [
        grid("F", "input"),
        Arg(name="shift", type="double"),
        grid("T", "output"),
        Arg(name="scale", type="float", shape=[2], memory="constant"),
        Arg(name="sum", type="double", role="result"),
    ]
    provided = {"grid.h": "typedef struct { short width; float* cells; } Grid;"}
    call = (
        Record(
            "F",
            (Scalar("F.width", "int16", 2), Array("F.cells", "float32", (2,), "input", values(2), "host")),
        ),
        Scalar("shift", "float64", 0.25),
        Record(
            "T", (Scalar("T.width", "int16", 3), Array("T.cells", "float32", (3,), "output", None, "host"))
        ),
        Array("scale", "float32", (2,), "input", np.array([7, 9], "float32"), "constant"),
        Array("sum", "float64", (), "result"),
    )
    called = rig.run(rig.build({"grid.cu": GRID}, HostEntry("paint", args), provided), FunctionCall(call))
    assert called.findings == ()
    assert (called.outputs["T.cells"].tolist(), called.outputs["sum"]) == ([7, 9, 7], 2.25)

    watched = rig.run(
        rig.build({"grid.cu": GRID}, HostEntry("paint", args, watch=True), provided), ProgramCall()
    )
    assert watched.scalars == {"F.width": 2, "shift": 0.5, "T.width": 3}
    assert (watched.outputs["T.cells"].tolist(), watched.outputs["sum"]) == ([0, 0, 0], 2.5)


def test_a_program_gets_its_inputs_and_gives_its_outputs(rig, tmp_path):
    (tmp_path / "one").write_text("first", "utf-8")
    (tmp_path / "two").write_text("second", "utf-8")
    call = ProgramCall(
        ("copy",), str(tmp_path / "one"), {"in.txt": str(tmp_path / "two")}, ("out.txt", "absent")
    )
    execution = rig.run(rig.build("echo.cpp"), call)
    assert (execution.finished, execution.exit_status) == (True, 4)
    assert (execution.stdout, execution.stderr, execution.files) == (
        b"first",
        b"done",
        {"out.txt": b"second"},
    )


def test_random_seeds_repeat(rig):
    first, second = (rig.program("echo.cpp", "seeds").stdout for _ in range(2))
    assert first == second
    assert len(first.split()) == 3


def test_an_uncaught_exception_is_a_crash(rig):
    crash = only(rig.program("echo.cpp", "throws"), "crash")
    assert crash.line == line_of("echo.cpp", "no such luck")
    assert "no such luck" in crash.detail


def test_a_file_without_end_is_stopped(rig):
    assert only(rig.program("echo.cpp", "fills"), "limit").topic == "file"


def test_more_managed_memory_than_any_card_has_is_refused(rig):
    code = "int main() { int* p; return cudaMallocManaged(&p, 1ull << 42); }"
    assert rig.run(rig.build({"a.cu": code}), ProgramCall()).exit_status == 2
