"""From verdicts to points. It runs nothing, so stored results can be scored again."""

from msgspec.structs import replace

from grader.errors import ExitStatus
from grader.result.model import CaseResult, GroupResult, Result
from grader.spec.models import Group, Question, Spec

EXCUSED = ("gpu-only", "hidden", "manual", "opt-in")


def score(result: Result, spec: Spec) -> Result:
    """Takes the points from the spec, and honours the marks and adjustments that the result holds."""
    rubric: dict[str, Group | Question] = {group.name: group for group in spec.groups}
    rubric.update((question.name, question) for question in spec.questions)
    groups = tuple(_score_group(group, rubric[group.name], spec.luck) for group in result.groups)
    earned = sum(group.score for group in groups) + sum(change.points for change in result.adjustments)
    return replace(
        result,
        title=spec.title,
        groups=groups,
        score=_rounded(max(earned, 0.0)),
        max_score=_rounded(sum(group.points for group in groups)),
        unchecked_points=_rounded(sum(group.unchecked_points for group in groups)),
    )


def _score_group(group: GroupResult, line: Group | Question, luck: float) -> GroupResult:
    credit = line.credit if isinstance(line, Group) else "all"
    shares = [_share(case, luck) for case in group.cases if case.verdict != "unchecked"]
    open_cases = len(group.cases) - len(shares)
    if not shares:
        earned, still_open = 0.0, 1.0
    elif credit == "all":
        # An unchecked case can only lower the worst share, so that much stays open.
        earned, still_open = (0.0, min(shares)) if open_cases else (min(shares), 0.0)
    else:
        earned, still_open = sum(shares) / len(group.cases), open_cases / len(group.cases)
    points = float(line.points)
    return replace(
        group,
        points=points,
        credit=credit,
        score=_rounded(points * earned) if group.mark is None else group.mark,
        unchecked_points=_rounded(points * still_open) if group.mark is None else 0.0,
    )


def _share(case: CaseResult, luck: float) -> float:
    if case.speed_share is not None:
        return case.speed_share if case.verdict == "passed" else 0.0
    return {"passed": 1.0, "lucky": luck}.get(case.verdict, 0.0)


def _rounded(points: float) -> float:
    return round(float(points), 4)


def exit_status(result: Result, min_percent: float = 100.0, strict: bool = False) -> ExitStatus:
    """Passed or fell short if that is certain whatever the unchecked points hold; otherwise it cannot say."""
    excusable = [reason for reason in EXCUSED if not (strict and reason == "gpu-only")]
    excused = sum(group.unchecked_points for group in result.groups if group.unchecked in excusable)
    still_open = result.unchecked_points - excused
    needed = (result.max_score - excused) * min_percent / 100
    slack = 1e-3  # Scores are rounded group by group.
    verdicts = {case.verdict for group in result.groups for case in group.cases}
    # At 100% every case counts, even in a group without points or with the whole share given for luck.
    if result.score + still_open < needed - slack or (min_percent >= 100 and verdicts & {"failed", "lucky"}):
        return ExitStatus.FELL_SHORT
    return ExitStatus.MACHINE if still_open > slack else ExitStatus.PASSED
