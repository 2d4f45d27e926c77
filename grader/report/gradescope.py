"""Gradescope's `results.json`.

The file must hold a score, and whatever that lacks counts as lost. So when points are open that the
autograder was meant to give, there is no file, which Gradescope shows as the autograder's failure.
"""

import json
from typing import Any

from grader.errors import MachineError
from grader.report import wording
from grader.report.terminal import finding_text
from grader.result.model import GroupResult, Result

LEFT_TO_THE_INSTRUCTOR = ("gpu-only", "manual", "opt-in")


def render(result: Result) -> str:
    """Raises MachineError, with a message for staff, if there is no score to give."""
    open_groups = [group for group in wording.not_checked(result) if group.unchecked_points]
    if any(group.unchecked not in LEFT_TO_THE_INSTRUCTOR for group in open_groups):
        raise MachineError(f"Some points could not be checked.\n\n{_overview(result)}")
    document = {
        "score": result.score,
        "output": wording.visible(_overview(result)),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "tests": [_test(result, group, number) for number, group in enumerate(result.groups, 1)],
    }
    return json.dumps(document, indent=1)


def _overview(result: Result) -> str:
    """It gives no total, from which a hidden group's score would follow."""
    parts = [f"Not checked here: {g.name}. {wording.why_unchecked(g)}" for g in wording.not_checked(result)]
    parts += [change.reason for change in result.adjustments]
    public = [cause for cause in result.findings if cause.topic != "hidden"]
    parts += [finding_text(cause, result.sources) for cause in public[: wording.SHOWN_FINDINGS]]
    if any(case.verdict == "lucky" for group in result.groups if not group.hidden for case in group.cases):
        parts.append(wording.LUCK)
    return "\n\n".join(parts)


def _test(result: Result, group: GroupResult, number: int) -> dict[str, Any]:
    lines = [wording.tally(group), group.comment]
    lines += [
        f"{wording.heading(cause)} {wording.place(cause)}" for cause in wording.causes_of(result, group)
    ]
    test: dict[str, Any] = {
        "name": group.name,
        "number": str(number),
        "visibility": "after_published" if group.hidden else "visible",
    }
    state = wording.group_state(group)
    if group.unchecked_points or state == "unchecked":
        lines += [f"Earned so far: {wording.points(group.score)}"] * bool(group.score)
        lines.append(wording.why_unchecked(group))
    else:
        test |= {"score": group.score, "max_score": group.points}
        test["status"] = "passed" if state == "passed" else "failed"
    return test | {"output": wording.visible("\n".join(line.strip() for line in lines if line))}
