"""The instructor's page, made from one small summary for each student."""

import math
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from grader.report import pages, wording
from grader.result.model import Cause, Result

Status = Literal["graded", "incomplete", "error", "absent"]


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
    for group in wording.not_checked(result):
        if group.unchecked == "manual":
            needs.append(f"To mark: {group.name}")
        elif group.unchecked_points:
            needs.append(f"Not checked: {group.name}. {wording.why_unchecked(group)}")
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
        _headings(result.findings, "error"),
        _headings(result.findings, "warning"),
        _speeds(result),
        tuple(dict.fromkeys(needs)),
    )


def _headings(findings: Sequence[Cause], level: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(wording.heading(found) for found in findings if wording.level(found) == level))


def _speeds(result: Result) -> tuple[Speed, ...]:
    speeds = []
    for group in result.groups:
        timed = [case.speed for case in group.cases if case.speed and case.verdict == "passed"]
        if timed and len(timed) == len(group.cases):
            ratio = math.prod(speed.ratio for speed in timed) ** (1 / len(timed))
            speeds.append(Speed(group.name, sum(speed.milliseconds for speed in timed), ratio))
    return tuple(speeds)


def render_index(title: str, summaries: Sequence[Summary], notices: Sequence[str] = ()) -> str:
    """`notices` concern the whole class."""
    return pages.fill("index.html", title=title, students=summaries, notices=notices)
