"""Times code on a GPU. A timed job's outputs are judged like any other's."""

import math
import statistics
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from grader.cases.plan import Case
from grader.cases.timed import REPEATS, repeats_of
from grader.errors import UsageError
from grader.findings import Finding, errors
from grader.intake import Submission
from grader.judge.code import Code
from grader.judge.trial import Outcome, Trial
from grader.result.timing import SpeedRatio
from grader.spec.timing import Speed

REPEAT_FOR_MILLISECONDS = 500
"""A sweep stops repeating a call once it has spent this long on it."""
REPEAT_FOR_BYTES = 1 << 30


class Measurement(Struct, frozen=True):
    times: tuple[float, ...]
    """In milliseconds."""

    @property
    def median(self) -> float:
        return statistics.median(self.times)

    @property
    def spread(self) -> float:
        if len(self.times) < 2:
            return 0.0
        low, _, high = statistics.quantiles(self.times, method="inclusive")
        return high - low


def rival(trial: Trial, part_name: str, path: str) -> Trial:
    """The instructor's code for one part, to time beside the student's."""
    assignment, part = trial.assignment, trial.assignment.parts[part_name]
    files = assignment.files_in(path)
    if path in assignment.files:
        part = replace(part, files=list(files), included=[])
    own = replace(assignment, parts={part_name: part})
    return Trial(assignment, trial.machine, trial.samples, Code(own, trial.machine, Submission(files=files)))


def time_calls(
    trial: Trial, case: Case, most: int = 1, seconds: float | None = None
) -> tuple[float, ...] | Finding:
    """The times of at least one call."""
    build = trial.code.runnable(case.part, case.defines, "gpu").build
    if errors(build.findings) or not build.gpu_binary:
        return next(iter(errors(build.findings)), Finding("unsupported", "it could not be built for the GPU"))
    sample = trial.samples.get(case)
    job = trial.job(case, sample, "gpu")
    execution = trial.machine.run(replace(job, timed_calls=most, seconds=seconds or job.seconds), on_gpu=True)
    findings = [*execution.findings, *trial.compare(case, sample, execution).findings]
    if errors(findings) or not execution.milliseconds:
        return (errors(findings) or findings)[0]
    return execution.milliseconds


def measure(trial: Trial, case: Case, seconds: float) -> Measurement | Finding:
    """For a sweep. The first call warms up, and counts only when it is too slow or too large to repeat."""
    calls = min(1 + REPEATS, math.ceil(REPEAT_FOR_BYTES / max(trial.samples.get(case).bytes, 1)))
    trial.code.runnable(case.part, case.defines, "gpu")
    times: list[float] = []
    with trial.machine.turn(alone=True):
        while len(times) < calls and sum(times) < REPEAT_FOR_MILLISECONDS:
            if isinstance(timed := time_calls(trial, case, calls - len(times), seconds), Finding):
                return timed
            times += timed
    return Measurement(tuple(times[1:] or times))


def race_baseline(trial: Trial, case: Case, speed: Speed, outcome: Outcome) -> Outcome:
    """Times a case that has passed. The two take turns, so that a drifting clock slows both alike."""
    if trial.is_beyond_gpu:
        return replace(outcome, verdict="unchecked", unchecked="gpu-only")
    baseline = rival(trial, case.part, speed.baseline)
    baseline.code.runnable(case.part, case.defines, "gpu")
    repeats = repeats_of(case)
    for repeat in repeats:
        trial.samples.get(repeat)
    own: list[float] = []
    other: list[float] = []
    with trial.machine.turn(alone=True):
        for repeat in [case, *repeats]:
            if isinstance(timed := time_calls(baseline, repeat), Finding):
                if trial.machine.gpu_is_older:
                    return _left_open(
                        trial, outcome, replace(timed, message="its baseline failed", file=None, line=None)
                    )
                raise UsageError(f"the baseline {speed.baseline} fails at {case.label}: {timed.message}")
            other += timed
            if isinstance(timed := time_calls(trial, repeat), Finding):
                at_fault = trial.gpu_may_be_at_fault([timed])
                return _left_open(trial, outcome, timed) if at_fault else _not_timed(outcome, timed)
            own += timed
    ours, theirs = Measurement(tuple(own[1:])), Measurement(tuple(other[1:]))
    ratio = SpeedRatio(ours.median, theirs.median, ours.median / theirs.median, ours.spread)
    return replace(outcome, speed=ratio, speed_share=share_of(ratio.ratio, list(speed.bands.items())))


def _left_open(trial: Trial, outcome: Outcome, found: Finding) -> Outcome:
    findings = (*outcome.findings, trial.gpu_note(found))
    return replace(outcome, verdict="unchecked", unchecked="gpu-only", findings=findings)


def _not_timed(outcome: Outcome, found: Finding) -> Outcome:
    findings = (*outcome.findings, found)
    if found.kind == "unsupported":
        return replace(outcome, verdict="unchecked", unchecked="unsupported", findings=findings)
    return replace(outcome, verdict="failed", findings=findings)


def share_of(ratio: float, bands: Sequence[tuple[float, float]]) -> float:
    return max((share for most, share in bands if ratio <= most), default=0.0)
