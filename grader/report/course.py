"""The instructor's page, made from one small summary for each student."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal
from urllib.parse import quote

from markupsafe import Markup, escape
from msgspec import Struct

from grader.findings import errors
from grader.report import pages, wording
from grader.result.model import Result

Status = Literal["graded", "incomplete", "error", "absent"]

RUBRIC_KINDS = ("requirement", "wrong-answer")
"""Their topic is the rule or the question."""


class GroupScore(Struct, frozen=True, gc=False):
    name: str
    score: float
    points: float
    state: str
    """`passed`, `partial`, `failed` or `unchecked`."""
    unchecked_points: float = 0.0


class Speed(Struct, frozen=True, gc=False):
    measure: str
    """What was timed. Only like measures are ranked together."""
    milliseconds: float
    ratio: float | None = None
    """To the baseline's time."""


class Summary(Struct, frozen=True):
    id: str
    name: str
    status: Status
    score: float | None = None
    """The points earned so far. None without a result, and then there is no report to link to."""
    max_score: float = 0.0
    unchecked_points: float = 0.0
    groups: tuple[GroupScore, ...] = ()
    causes: tuple[str, ...] = ()
    """The headings of the errors, the one to fix first in front."""
    warnings: tuple[str, ...] = ()
    speeds: tuple[Speed, ...] = ()
    needs: tuple[str, ...] = ()
    """What a person must look at."""


def summarize(
    student_id: str, name: str, result: Result | None, status: Status, notes: Sequence[str] = ()
) -> Summary:
    """`notes` are things for a person to look at. Unchecked points and answers to mark are added to them."""
    needs = [wording.cut(note, 400) for note in notes]
    if result is None:
        needs = needs or ["The grader failed."] * (status == "error")
        return Summary(student_id, name, status, needs=tuple(needs))
    by_reason = defaultdict(list)
    for group in wording.not_checked(result) if result.unchecked_points else ():
        if group.unchecked == "manual":
            needs.append(f"To mark: {group.name}")
        elif group.unchecked_points:
            by_reason[wording.why_unchecked(group)].append(group.name)
    needs += [f"Not checked: {', '.join(names)}. {why}" for why, names in by_reason.items()]
    return Summary(
        student_id,
        name,
        status,
        result.score,
        result.max_score,
        result.unchecked_points,
        tuple(
            GroupScore(g.name, g.score, g.points, wording.group_state(g), g.unchecked_points)
            for g in result.groups
        ),
        _headings(result, "error"),
        _headings(result, "warning"),
        _speeds(result),
        tuple(dict.fromkeys(needs)),
    )


def _headings(result: Result, level: str) -> tuple[str, ...]:
    """Wrong values that only come with another error would crowd out the causes."""
    symptoms = wording.follows_from(result)
    headings = (
        wording.heading(found) + (f": {found.topic}" if found.kind in RUBRIC_KINDS and found.topic else "")
        for index, found in enumerate(result.findings)
        if wording.level(found) == level and (index not in symptoms or wording.diagnosis(found))
    )
    return tuple(dict.fromkeys(headings))


def _speeds(result: Result) -> tuple[Speed, ...]:
    speeds = []
    for group in result.groups:
        timed = [case.speed for case in group.cases if case.speed and case.verdict == "passed"]
        if timed and len(timed) == len(group.cases):
            ratio = math.prod(speed.ratio for speed in timed) ** (1 / len(timed))
            speeds.append(Speed(group.name, sum(speed.milliseconds for speed in timed), ratio))
    return tuple(speeds) or _sweep_speed(result)


def _sweep_speed(result: Result) -> tuple[Speed, ...]:
    """The last point of the first sweep's first series, which is the student's. Faulty code has none."""
    timing = next((timing for timing in result.timings if timing.series), None)
    faults = (found for found in errors(result.findings) if found.kind != "wrong-answer")
    if timing is None or not timing.series[0].points or any(faults):
        return ()
    last = max(timing.series[0].points, key=lambda point: point.x)
    measure = f"{timing.title}, at {timing.x_label}={last.x:.10g}"
    return (Speed(measure, last.milliseconds),) if last.milliseconds else ()


def render_index(title: str, summaries: Sequence[Summary], notices: Sequence[str] = ()) -> str:
    """`notices` concern the whole class."""
    scored = [s for s in summaries if s.score is not None and s.status in ("graded", "incomplete")]
    percents = [percent for summary in scored if (percent := _percent(summary)) is not None]
    return pages.fill(
        "index.html",
        title=title,
        notices=notices,
        students=summaries,
        statuses=Counter(summary.status for summary in summaries),
        median=statistics.median(percents) if percents else None,
        mean=statistics.fmean(percents) if percents else None,
        bins=_bins(percents),
        groups=_group_states(scored),
        causes=_sharing(summaries, lambda summary: summary.causes),
        warnings=_sharing(summaries, lambda summary: summary.warnings),
        needs=_sharing(summaries, lambda summary: summary.needs),
        rankings=_rankings(summaries),
        named=any(summary.name not in ("", summary.id) for summary in summaries),
        link=_link,
        in_order=_in_order,
    )


def _link(summary: Summary, named: bool = False) -> Markup:
    """An absent student has no report, and may have only a number for an id."""
    if summary.score is None:
        name = f" ({summary.name})" if named and summary.name not in ("", summary.id) else ""
        return escape(wording.visible(summary.id + name))
    return Markup('<a href="students/{}/report.html">{}</a>').format(
        quote(summary.id, safe="", errors="surrogateescape"), wording.visible(summary.id)
    )


def _in_order(records: Sequence[Struct], key: str, columns: Iterable[str]) -> list[Struct | None]:
    by_key = {getattr(record, key): record for record in records}
    return [by_key.get(column) for column in columns]


def _percent(summary: Summary) -> float | None:
    """Of the points that were checked."""
    checked = summary.max_score - summary.unchecked_points
    return 100 * summary.score / checked if summary.score is not None and checked > 1e-3 else None


def _bins(percents: Sequence[float]) -> list[int]:
    """Ten points wide, and one for full marks."""
    counts = Counter(min(int((percent + 1e-3) // 10), 10) for percent in percents)
    return [counts[index] for index in range(11)]


def _group_states(summaries: Sequence[Summary]) -> dict[str, Counter[str]]:
    states: dict[str, Counter[str]] = defaultdict(Counter)
    for summary in summaries:
        for group in summary.groups:
            states[group.name][group.state] += 1
    return states


def _sharing(
    summaries: Sequence[Summary], read: Callable[[Summary], Sequence[str]]
) -> list[tuple[str, list[Summary]]]:
    """Each text with the students who have it, the commonest first."""
    sharing = defaultdict(list)
    for summary in summaries:
        for text in read(summary):
            sharing[text].append(summary)
    return sorted(sharing.items(), key=lambda pair: (-len(pair[1]), pair[0]))


def _rankings(summaries: Sequence[Summary]) -> dict[str, list[tuple[Summary, Speed]]]:
    rankings = defaultdict(list)
    for summary in summaries:
        for speed in summary.speeds:
            rankings[speed.measure].append((summary, speed))
    for ranking in rankings.values():
        ranking.sort(key=lambda pair: pair[1].ratio or pair[1].milliseconds)
    return rankings
