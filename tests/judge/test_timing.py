import os
import time

import pytest

from grader.backends.gpu.turns import Turns
from grader.cases.timed import sweep_lines
from grader.errors import UsageError
from grader.judge.stopwatch import Measurement, share_of
from grader.judge.sweeps import conclude
from grader.result.timing import Point, Series
from grader.spec.loader import load_assignment
from tests.support import DOUBLING, errors_of, grade, twice, write_assignment

SPEED = {"baseline": "reference.cu", "bands": {1.5: 1, 1000: 0.25}}
FAST = {"name": "Fast", "points": 40, "shapes": [{"n": 2**20}], "gpu_only": True, "speed": SPEED}
SWEEP = {"title": "Sizes", "x": "n", "values": [1024, 4096], "bytes": "8 * n"}


@pytest.fixture
def timed(tmp_path):
    sweep = SWEEP | {"against": [{"label": "the model", "file": "reference.cu"}]}
    return write_assignment(tmp_path, groups=[*DOUBLING["groups"], FAST], sweeps=[sweep])


def test_without_a_gpu_nothing_is_timed_and_nothing_is_lost(timed):
    result = grade(timed, twice(), timings=True)
    assert (result.score, result.unchecked_points, result.groups[1].unchecked) == (100, 40, "gpu-only")
    assert [(it.series, it.skipped) for it in result.timings] == [((), "Timing needs a GPU.")]


@pytest.mark.gpu
def test_points_follow_the_bands(timed):
    result = grade(timed, twice(), backend="auto", timings=True)
    assert result.score == 140
    assert [[point.rate > 0 for point in line.points] for line in result.timings[0].series] == [
        [True] * 2
    ] * 2
    slow = twice("volatile float* v = x; if (i < n) for (int k = 0; k < 300; ++k) y[i] = 2 * v[i];")
    assert grade(timed, slow, backend="auto").score == 110


@pytest.mark.gpu
def test_wrong_code_earns_no_speed_points(timed):
    result = grade(timed, twice("y[i] = 2 * x[i];"), backend="auto")
    assert result.groups[1].score == 0 and "out-of-bounds" in errors_of(result)


@pytest.mark.gpu
def test_timed_outputs_are_verified(timed):
    result = grade(timed, twice("if (i < n && n != 4096) y[i] = 2 * x[i];"), backend="auto", timings=True)
    first, second = result.timings[0].series[0].points
    assert first.milliseconds > 0 and (second.milliseconds, second.note) == (None, "unwritten-output")


@pytest.mark.gpu
@pytest.mark.parametrize("before", ["", "__device__ int calls;\n"])
def test_each_repeat_of_a_timed_call_starts_afresh(tmp_path, before):
    args = [DOUBLING["args"][0], DOUBLING["args"][1] | {"role": "inout"}, DOUBLING["args"][2]]
    adding = "if (i < n) y[i] += x[i];"
    assignment = write_assignment(tmp_path, twice(adding), args=args, sweeps=[SWEEP])
    counting = "if (i == 0 && calls++) y[0] = 0;" * bool(before)
    result = grade(assignment, twice(adding + counting, before), backend="auto", timings=True)
    points = result.timings[0].series[0].points
    assert [point.note for point in points] == ["", ""] and any(point.spread for point in points)


@pytest.mark.gpu
def test_a_race_is_not_settled_by_a_large_case_that_happens_to_pass(tmp_path):
    large = {"name": "Large", "points": 10, "shapes": [{"n": 2**20}], "gpu_only": True}
    assignment = write_assignment(tmp_path, groups=[*DOUBLING["groups"], large])
    racy = twice("__shared__ int s; s = i; __syncthreads(); if (i < n && s >= 0) y[i] = 2 * x[i];")
    assert grade(assignment, racy, backend="auto").groups[1].score == 5


def test_bands_and_spread():
    assert [share_of(ratio, [(2, 0.5), (1.2, 1)]) for ratio in (0.1, 1.2, 1.21, 2.01)] == [1, 1, 0.5, 0]
    measured = Measurement((5, 1, 2, 3, 100))
    assert (measured.median, measured.spread) == (3, 3)


def test_conclusions_compare_only_what_was_timed():
    def line(label, *times):
        return Series(label, tuple(Point(2**n, time) for n, time in enumerate(times)))

    assert conclude("b", False, [line("Your code", 3, 1, 2)], []) == ["The fastest b is 2."]
    assert conclude(
        "n", True, [line("B=8", 1, 2, 4), line("B=16", 2, 1, None)], [line("serial", 6, None)]
    ) == [
        "At n=2, B=16 is the fastest.",
        "At n=1, B=8 has 6 times the speed of serial.",
        "At n=1, B=16 has 3 times the speed of serial.",
    ]


def test_a_lead_within_the_spread_is_called_so():
    line = Series("Your code", (Point(8, 15.7, 3.6), Point(16, 12.8, 1.9), Point(32, 20, 1)))
    assert conclude("b", False, [line], []) == [
        "The fastest b is 16, but its lead over 8 is within the spread."
    ]


def test_the_largest_sizes_are_opt_in():
    assignment = load_assignment("reduce")
    quick, full = (sweep_lines(assignment, assignment.spec.sweeps[0], 0, slow) for slow in (False, True))
    assert [case.shape["N"] for case in full["threads_per_block=256"]] == [2**n for n in range(10, 31)]
    assert quick["threads_per_block=1024"][-1].shape["N"] < 2**30


def test_a_mistake_in_a_sweep_names_the_fix(tmp_path):
    with pytest.raises(UsageError, match=r"sweeps\[0\].x: .* Did you mean `n`"):
        write_assignment(tmp_path, sweeps=[SWEEP | {"x": "N"}])


def test_other_users_can_take_turns_whatever_the_umask(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    umask = os.umask(0o077)
    try:
        with Turns("0:1").take():
            assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o444}
    finally:
        os.umask(umask)


def test_a_timing_waits_until_it_has_the_gpu_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    log = tmp_path / "log"
    with Turns("0:1").take():
        if (child := os.fork()) == 0:
            with Turns("0:1").take(alone=True):
                log.write_text("timed", "utf-8")
            os._exit(0)
        with Turns("0:2").take(alone=True):
            time.sleep(0.3)
        assert not log.exists()
    os.waitpid(child, 0)
    assert log.read_text("utf-8") == "timed"
