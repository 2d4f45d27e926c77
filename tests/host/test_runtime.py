"""What the stand-in runtime reports and counts."""

import pytest

from grader.counters import HostCounts
from tests.host.rig import line_of, only, values


@pytest.mark.parametrize(
    ("mode", "kind", "severity", "at", "words"),
    [
        ("SWAPS_COPY", "api-error", "error", "cudaMemcpy(d_b, b,", "the source is host memory (b)"),
        ("COPY_TOO_LONG", "api-error", "error", "cudaMemcpy(b, d_b", "404 bytes of d_b, which has 400"),
        ("SPARE_COPY_FAILS", "api-error", "warning", "== SPARE_COPY_FAILS", "404 bytes of d_b"),
        (
            "FORGETS_SIZEOF",
            "api-error",
            "error",
            "== FORGETS_SIZEOF",
            "the number of elements, 100, as its size, but a takes 400 bytes",
        ),
        ("COPIES_PAST", "out-of-bounds", "error", "== COPIES_PAST", "cudaMemcpy read a[100]"),
        ("HOST_POINTER", "out-of-bounds", "error", "out[i] = 2", "given a pointer to host memory (b)"),
        ("READS_DEVICE", "crash", "error", "== READS_DEVICE", "d_b, which is device memory"),
        ("DIVIDES", "crash", "error", "== DIVIDES", "divided an integer by zero"),
        ("FREES_TWICE", "api-error", "warning", "== FREES_TWICE", "d_a was already freed"),
        ("FREES_HOST", "api-error", "warning", "== FREES_HOST", "did not come from cudaMalloc"),
        ("LEAKS", "leak", "warning", "(void**)&d_b", "d_b (400 bytes from cudaMalloc) was never freed"),
        ("BIG_BLOCK", "launch-error", "error", "do double_it", "double_it<<<1, 2048>>> did not run"),
        ("CHECKS_BIG_BLOCK", "launch-error", "warning", "do double_it", "1024"),
        ("USES_FREED", "out-of-bounds", "error", "out[i] = 2", "freed"),
    ],
)
def test_a_mistake_is_named_at_its_line(rig, mode, kind, severity, at, words):
    found = only(rig.twice(mode), kind)
    assert words in found.message
    assert (found.severity, found.file, found.line) == (severity, "twice.cu", line_of("twice.cu", at))


def test_launching_for_ever_times_out(rig):
    assert "calls of the CUDA runtime" in only(rig.twice("LAUNCHES_FOR_EVER", seconds=1), "timeout").message


def test_device_memory_takes_the_names_of_the_arguments(rig):
    assert "b[100]" in only(rig.twice("NO_GUARD"), "out-of-bounds").message
    (launch,) = rig.twice("RIGHT").launches
    assert {use.name: (use.loads, use.stores) for use in launch.arrays} == {"a": (100, 0), "b": (0, 100)}


def test_host_counts(rig):
    assert rig.twice("RIGHT").host == HostCounts(bytes_to_device=400, bytes_to_host=400)
    assert rig.twice("IN_PLACE", memory="managed").host == HostCounts(synchronizations=1)
    unwaited = rig.twice("NO_WAIT", memory="managed")
    assert (unwaited.host, unwaited.findings) == (HostCounts(unfinished_launches=1), ())
    assert unwaited.outputs["b"].tolist() == (2 * values(100)).tolist()


def test_no_case_sees_what_another_left(rig):
    assert [int(rig.twice("REMEMBERS").outputs["count"]) for _ in range(2)] == [1, 1]


def test_with_luck_an_overrun_of_the_callers_array_does_no_harm(rig):
    assert rig.twice("WRITES_PAST", lucky=True).outputs["b"].tolist() == (2 * values(100)).tolist()


@pytest.mark.parametrize(
    ("way", "printed"),
    [
        ("device", "11 6 0"),
        ("stream", "11 6 0"),
        ("event", "11 6 1"),
        ("default stream", "11 6 0"),
        ("chained", "11 6 0"),
        ("async", "11 6 0 1010101"),
        ("pitched", "11 6 0 2 7"),
    ],
)
def test_every_right_way_to_wait_is_accepted(rig, way, printed):
    execution = rig.program("streams.cu", way)
    assert (execution.findings, execution.stdout.decode()) == ((), printed)


@pytest.mark.parametrize(
    ("way", "name", "used", "started"),
    [
        ("other stream", "job", "job->result, total", "finish<<<"),
        ("earlier event", "total", "job->result, total", "finish<<<"),
        ("async unwaited", "pinned", 'printf(" %x"', "cudaMemcpyAsync"),
    ],
)
def test_results_read_before_a_wait_are_a_race(rig, way, name, used, started):
    found = only(rig.program("streams.cu", way), "race")
    assert [site.line for site in found.sites] == [
        line_of("streams.cu", started),
        line_of("streams.cu", used),
    ]
    assert not rig.program("streams.cu", way, lucky=True).findings


@pytest.mark.parametrize(
    ("way", "kind", "words"),
    [
        ("early time", "api-error", "cudaErrorNotReady"),
        ("after free", "crash", "job after it was freed"),
        ("lost printf", "api-error", "is lost"),
        ("spins", "timeout", ""),
        ("large grid", "unsupported", "so much work"),
        ("large memory", "unsupported", "GPU memory"),
    ],
)
def test_what_a_program_is_told(rig, way, kind, words):
    execution = rig.program("streams.cu", way, instructions=200_000)
    assert [found.kind for found in execution.findings] == [kind]
    assert words in execution.findings[0].message
