"""Results made to reach every part of a report."""

import numpy as np
from msgspec.structs import replace

from grader.counters import Counts, LineCounts
from grader.findings import Site
from grader.judge.evidence import gather
from grader.report.course import summarize
from grader.result.model import (
    Adjustment,
    Answer,
    CaseResult,
    Cause,
    GroupResult,
    Profile,
    Provenance,
    Result,
)
from grader.result.timing import Point, Series, SpeedRatio, Timing

RUN = Provenance("1.0", "scale", "a" * 32, "b" * 32, 0, "nvcc 13.0", ("emulator", "gpu"), "Some GPU")
SOURCE = """/* Two
   lines. */
__global__ void scale(const float* x, float* y, int n) {
    __shared__ float s[64];
    s[threadIdx.x] = x[32 * threadIdx.x];
    y[threadIdx.x] = 2.0f * s[63 - threadIdx.x];
}
"""
HOSTILE = (
    "</script></pre></style></title><img src=x onerror=alert(1)><script>f()</script>\"' & {{ 7 }} ]]> ```"
    "\x1b[2J\x00\u202e[bold red]\r::error::a\n  ::add-mask::b\n##[error]c %0A"
)


def evidence_of(expected, actual, tile=(16, 16), inputs=None, covered=None, siblings=(), tolerance=1e-5):
    """NaN stands for an element that was never written."""
    error = np.nan_to_num(
        np.abs(np.subtract(actual, expected, dtype="f8")) / tolerance, nan=np.inf, posinf=np.inf
    )
    return gather("C", expected, actual, error, actual != actual, inputs or {}, tile, covered, siblings, {})


def mixed_evidence(shape, tile=(16, 16)):
    expected = np.random.default_rng(0).uniform(-1, 1, shape).astype("f4")
    actual = expected.copy()
    actual[..., -1] = np.nan
    actual.flat[0] += 1
    actual.flat[1] += 1e-4
    return evidence_of(expected, actual, tile, {"A": expected * 2})


def sweep(title="Time against size", label="tiled"):
    def series(name, rate):
        times = {2**power: 0.005 + 2 * 8**power / rate / 1e6 for power in range(5, 16)}
        return Series(name, tuple(Point(n, ms, ms / 50, 2 * n**3 / ms / 1e6) for n, ms in times.items()))

    serial = Series("serial", (*series("", 2).points[:5], Point(1024, None, note="past its time limit")))
    return Timing(title, "n", "GFLOP/s", (series(label, 8000), series("naive", 5000), serial), (title,))


def full(text="text"):
    """`text` stands wherever a student or an instructor can put words."""
    file = f"{text}.cu"
    sites = (Site(file, 5, f"written {text}"), Site(file, 6, "read"))
    race = Cause("race", f"race {text}", "error", file, 5, text, sites, cases=2, smallest=f"n=3 {text}")
    findings = (
        replace(race, repeat=("--case", f"n=3 {text}")),
        Cause("wrong-output", text, evidence=replace(mixed_evidence((40, 35)), array=text)),
        Cause("unwritten-output", text, evidence=mixed_evidence((3, 4))),
        Cause("wrong-output", text, evidence=mixed_evidence((1000,), (256,))),
        Cause("leak", text, "warning", file, 99, detail=text),
    )
    cases = (
        CaseResult("n=64", "passed", error=0.01),
        CaseResult(f"n=3 {text}", "lucky", (0,), printed=text),
        CaseResult("n=40", "failed", (0, 1), error=1e5),
    )
    timed = CaseResult("n=4096", "passed", speed=SpeedRatio(3.0, 2.0, 1.5), speed_share=0.5)
    secret = CaseResult("SECRET", "failed", printed="SECRET")
    open_case = (CaseResult("", "unchecked"),)
    groups = (
        GroupResult(f"Values {text}", cases, 60, 30, comment=text),
        GroupResult("Speed", (timed,), 10, 5),
        GroupResult("Hidden", (secret, replace(secret, verdict="passed")), 10, 5, hidden=True),
        GroupResult("Large", open_case, 10, 0, 10, "gpu-only"),
        GroupResult(
            "Essay", open_case, 10, 0, 10, "manual", text, answer=Answer(text, text, {text: 2.5}, (text,))
        ),
    )
    loads = Counts(global_loads=64, load_requests=2, load_sectors=64, shared_requests=2, bank_conflicts=62)
    lines = (
        LineCounts(file, 5, loads),
        LineCounts(file, 6, Counts(global_stores=64, store_requests=2, store_sectors=8)),
    )
    return Result(
        title=f"Scale {text}",
        student=text,
        score=38,
        max_score=100,
        unchecked_points=20,
        findings=findings,
        groups=groups,
        metrics=(
            Profile(
                text, lines, {f"loads_per_element({text})": 16, "global_loads": 64}, {"global_loads": 32}
            ),
        ),
        timings=(sweep(text, text), Timing("Skipped", skipped=text)),
        adjustments=(Adjustment(text, -2),),
        sources={file: f"{SOURCE}// {text}\n"},
        run=RUN,
    )


def scored(score, kinds=()):
    verdict = "passed" if score == 100 else "failed"
    speed = SpeedRatio(score, 1.0, score) if score == 100 else None
    group = GroupResult("Values", (CaseResult("n=1", verdict, speed=speed),), 100, score)
    findings = tuple(Cause(kind, "message") for kind in kinds)
    return Result(title="Scale", score=score, max_score=100, groups=(group,), findings=findings, run=RUN)


def class_of(count):
    results = [scored(100), scored(9, ["race"]), scored(60, ["race", "out-of-bounds"])]
    return [summarize(f"s{n}", f"Name {n}", results[n % 3], "graded") for n in range(count)]
