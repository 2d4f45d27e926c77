"""Gates a project's own kernels in pytest."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal

import pytest

from grader.api import Report, check
from grader.cases.plan import cases_of
from grader.errors import MachineError
from grader.report import wording
from grader.report.terminal import finding_text, inert
from grader.result.scoring import EXCUSED
from grader.spec.assignment import Assignment
from grader.spec.loader import load_assignment, locate, spelled


def case_tests(
    assignment: str | os.PathLike[str],
    submission: str | os.PathLike[str],
    *,
    backend: Literal["auto", "emulator", "gpu"] = "auto",
    seed: int = 0,
) -> Callable[[str, int], None]:
    """Returns a test with one item for each public case. Give it a name that pytest collects:

        test_scan = case_tests("scan/assignment.yaml", "src/scan.cu")

    The code is graded once, when the first item runs. Cases that need a GPU are skipped without one.
    """
    loaded = load_assignment(spelled(assignment))
    # A test may change the working folder before this one runs.
    location = locate(loaded.location).absolute()
    path = os.path.abspath(submission)  # noqa: PTH100

    @cache
    def graded() -> Report | MachineError:
        try:
            return check(location, path, backend=backend, seed=seed)
        except MachineError as error:
            return error

    items = [pytest.param(group, at, id=f"{group}: {label}") for group, at, label in _items(loaded, seed)]

    @pytest.mark.parametrize(("group", "position"), items)
    def test(group: str, position: int) -> None:
        if isinstance(report := graded(), MachineError):
            pytest.fail(f"not checked: {report}", pytrace=False)
        _conclude(report, group, position)

    return test


def _items(assignment: Assignment, seed: int) -> Iterator[tuple[str, int, str]]:
    withheld = assignment.pack.withheld if assignment.pack else ()
    for group in assignment.spec.groups:
        if not (group.hidden or group.opt_in or group.name in withheld):
            yield from (
                (group.name, at, case.label) for at, case in enumerate(cases_of(assignment, group, seed))
            )
    yield from ((it.name, 0, "answer") for it in assignment.spec.questions if it.answer is not None)


def _conclude(report: Report, name: str, position: int) -> None:
    group = next(group for group in report.groups if group.name == name)
    if group.unchecked in EXCUSED:
        pytest.skip(wording.why_unchecked(group))
    case = group.cases[position]
    reasons = [finding_text(report.findings[index], report.sources) for index in case.causes]
    if case.verdict != "passed":
        verdict = {"lucky": "right only by luck", "unchecked": "not checked", "failed": "failed"}[
            case.verdict
        ]
        pytest.fail(inert("\n\n".join([f"{case.label}: {verdict}", *reasons])), pytrace=False)
    if case.speed_share is not None and case.speed_share < 1:
        pytest.fail(f"{case.label}: too slow for full marks", pytrace=False)
