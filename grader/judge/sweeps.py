"""Runs a spec's sweeps, and says what they show."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from grader.cache import digest
from grader.cases.plan import Case
from grader.cases.timed import sweep_case, sweep_lines
from grader.findings import Finding
from grader.judge.stopwatch import measure, rival
from grader.judge.trial import Trial
from grader.result.timing import Point, Series, Timing
from grader.spec.expressions import evaluate
from grader.spec.timing import Baseline, Sweep

SLOW_FACTOR = 30
OWN = "Your code"


def run_sweep(trial: Trial, sweep: Sweep, works: bool) -> Timing:
    """`works` says that the code has passed a case, and has no fault that a GPU could hide."""
    options, assignment = trial.machine.options, trial.assignment
    timing = Timing(sweep.title, sweep.x, "GFLOP/s" if sweep.flops else "GB/s" if sweep.bytes else "")
    if skipped := _why_not(trial, works):
        return replace(timing, skipped=skipped)
    lines = sweep_lines(assignment, sweep, options.seed, options.slow)
    own = [Series(label or OWN, _line(trial, sweep, cases)) for label, cases in lines.items()]
    xs = [int(case.values[sweep.x]) for case in next(iter(lines.values()))]
    others = [_baseline_line(trial, sweep, baseline, xs) for baseline in sweep.against]
    is_size = sweep.x in next(iter(lines.values()))[0].shape
    conclusions = conclude(sweep.x, is_size, own, others)
    if sweep.slow_values and not options.slow:
        conclusions.append(
            f"Larger sizes run with --slow{sweep.slow_takes and ', which takes ' + sweep.slow_takes}."
        )
    return replace(timing, series=(*own, *others), conclusions=tuple(conclusions))


def _why_not(trial: Trial, works: bool) -> str:
    if not trial.machine.gpu:
        return "Timing needs a GPU."
    if trial.is_beyond_gpu:
        return "This machine's GPU could not run the code."
    if not trial.machine.options.timings:
        return "Timings were switched off."
    return "" if works else "Code is timed once it gives right answers without races or invalid accesses."


def _baseline_line(trial: Trial, sweep: Sweep, baseline: Baseline, xs: Sequence[int]) -> Series:
    """Timed once for all the students that this process grades, since no points depend on it."""
    key, timed = digest(sweep, baseline), trial.machine.baseline_lines
    if key not in timed:
        cases = [sweep_case(trial.assignment, sweep, x, {}, trial.machine.options.seed) for x in xs]
        placed = [replace(case, memory=baseline.memory or case.memory) for case in cases]
        points = _line(rival(trial, cases[0].part, baseline.file), sweep, placed, baseline.seconds)
        timed[key] = Series(baseline.label, points)
    return timed[key]


def _line(trial: Trial, sweep: Sweep, cases: Sequence[Case], limit: float | None = None) -> tuple[Point, ...]:
    seconds = limit or sweep.seconds * (SLOW_FACTOR if trial.machine.options.slow else 1)
    too_slow = f"over the time limit of {seconds:g} s"
    points: list[Point] = []
    for case in cases:
        x = case.values[sweep.x]
        if sweep.x in case.shape and points and _next_would_pass(points, too_slow, seconds * 1000):
            points.append(Point(x, None, note=f"not run: it would be {too_slow}"))
        elif isinstance(measured := measure(trial, case, seconds), Finding):
            points.append(Point(x, None, note=too_slow if measured.kind == "timeout" else measured.kind))
        else:
            work = sweep.flops or sweep.bytes
            rate = evaluate(work, case.values) / measured.median / 1e6 if work else None
            points.append(Point(x, measured.median, measured.spread, rate))
    return tuple(points)


def _next_would_pass(points: Sequence[Point], too_slow: str, milliseconds: float) -> bool:
    if too_slow in points[-1].note:
        return True
    before, last = ([None, *(point.milliseconds for point in points)])[-2:]
    return bool(before and last and last * last / before > milliseconds)


def conclude(name: str, is_size: bool, own: Sequence[Series], others: Sequence[Series]) -> list[str]:
    def times(series: Series) -> dict[float, float]:
        return {point.x: point.milliseconds for point in series.points if point.milliseconds}

    timed = [series for series in own if times(series)]
    said = []
    for series in [] if is_size else timed:
        best, close = _fastest({f"{point.x:.10g}": point for point in series.points})
        said.append(f"The fastest {name} is {best}" + f", with {series.label}" * (len(own) > 1) + f"{close}.")
    shared = set.intersection(*(set(times(series)) for series in timed)) if len(timed) > 1 else set()
    if shared and is_size:
        x = max(shared)
        best, close = _fastest({it.label: point for it in timed for point in it.points if point.x == x})
        said.append(f"At {name}={x:.10g}, {best} is the fastest{close}.")
    for other in others:
        for series in timed:
            if both := set(times(series)) & set(times(other)):
                x = max(both)
                speed_up = times(other)[x] / times(series)[x]
                factor = f"{speed_up:,.0f}" if speed_up >= 100 else f"{speed_up:.3g}"
                who = "your code" if series.label == OWN else series.label
                said.append(f"At {name}={x:.10g}, {who} has {factor} times the speed of {other.label}.")
    return said


def _fastest(points: Mapping[str, Point]) -> tuple[str, str]:
    """Its label, and a clause about the others that noise could have put ahead of it."""
    (least, spread, best), *rest = sorted(
        (point.milliseconds, point.spread, label) for label, point in points.items() if point.milliseconds
    )
    close = [label for time, own_spread, label in rest if time - least <= max(spread, own_spread)]
    return best, f", but its lead over {' and '.join(close)} is within the spread" if close else ""
