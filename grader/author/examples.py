"""Example submissions, and the verdicts that they are expected to get."""

from pathlib import Path

from msgspec import Struct

from grader.findings import Kind
from grader.result.model import Result
from grader.result.scoring import EXCUSED
from grader.spec.assignment import Assignment
from grader.spec.base import Model
from grader.spec.document import Document

EXPECTED_FILE = "expected.yaml"


class Expected(Model, frozen=True, kw_only=True):
    """An example submission's `expected.yaml`."""

    score: float
    """On the emulator, without hidden, GPU-only and manually marked points."""
    errors: list[Kind] = []
    """Exactly the kinds of error that it gets there."""
    warnings: list[Kind] = []
    """Kinds of warning that it must get."""
    fails_on_gpu: list[str] = []
    """GPU-only groups in which it must lose points, when they run."""


class Example(Struct, frozen=True):
    folder: Path
    expected: Expected


def examples_of(assignment: Assignment) -> list[Example]:
    if assignment.folder is None or assignment.spec.examples is None:
        return []
    files = sorted(Path(assignment.folder, assignment.spec.examples).resolve().glob(f"*/{EXPECTED_FILE}"))
    return [Example(file.parent, Document(str(file), file.read_bytes()).convert(Expected)) for file in files]


def surprises(assignment: Assignment, expected: Expected, result: Result) -> list[str]:
    """How the result differs from the expected one. It may come from a GPU too, or have hidden groups."""
    extra = {group.name for group in assignment.spec.groups if group.hidden or group.needs_gpu}
    everywhere = [group for group in result.groups if group.name not in extra]
    score = sum(group.score for group in everywhere)
    indices = {index for group in everywhere for case in group.cases for index in case.causes}
    causes = [result.findings[index] for index in indices]
    errors = sorted({cause.kind for cause in causes if cause.severity == "error"})
    unseen = set(expected.warnings) - {cause.kind for cause in causes if cause.severity == "warning"}
    found = []
    if abs(score - expected.score) > 0.01:
        found.append(f"it scores {score:g}, not {expected.score:g}")
    if errors != sorted(expected.errors):
        found.append(f"its errors are [{', '.join(errors)}], not [{', '.join(sorted(expected.errors))}]")
    if unseen:
        found.append(f"it gets no warning of {', '.join(sorted(unseen))}")
    ran = {it.name: it.score < it.points for it in result.groups if it.unchecked not in EXCUSED}
    found += [f"it loses nothing in `{name}`" for name in expected.fails_on_gpu if not ran.get(name, True)]
    if not expected.errors:
        # Right code is also right in the groups that only some runs have.
        exempt = {*expected.fails_on_gpu, *(group.name for group in assignment.spec.groups if group.speed)}
        found += [f"it loses points in `{name}`" for name in sorted(extra - exempt) if ran.get(name)]
    return found
