"""Refuses an assignment that gives its points for nothing, as when its reference does no work."""

from collections.abc import Mapping, Sequence

from grader.backends.records import Execution
from grader.cases.plan import Case
from grader.errors import ControlError
from grader.findings import errors
from grader.judge.compare import compare_outputs
from grader.judge.programs import ProgramJudge
from grader.judge.samples import Samples
from grader.sandbox import Sandbox
from grader.spec.assignment import Assignment

MOST_FREE_SHARE = 0.5
"""A rubric may give some points for code that only builds, and a few cases may have nothing to change."""


def refuse_free_points(
    assignment: Assignment, samples: Samples, plan: Mapping[str, Sequence[Case]], sandbox: Sandbox
) -> None:
    free = {}
    for group in assignment.spec.groups:
        if group.runs_anywhere and (cases := plan.get(group.name)):
            passes = [_passes_idly(assignment, samples, case, sandbox) for case in cases]
            free[group.name] = group.points * (
                all(passes) if group.credit == "all" else sum(passes) / len(cases)
            )
    # Of those that could be tried, since larger cases have the same reference.
    tried = sum(group.points for group in assignment.spec.groups if group.name in free)
    others = sum(it.points for it in assignment.spec.questions) + sum(
        it.points for it in assignment.spec.groups if it.speed
    )
    if sum(free.values()) > MOST_FREE_SHARE * (tried + others):
        raise ControlError(
            f"on this assignment, code that does nothing earns {sum(free.values()):.4g} points, in "
            f"{', '.join(f'`{name}`' for name, points in free.items() if points)}. Does the reference do its "
            "work, has each output the `role` output or inout, and has each program its `expect`?"
        )


def _passes_idly(assignment: Assignment, samples: Samples, case: Case, sandbox: Sandbox) -> bool:
    """A rule about method may be all that a case is for, and is taken to ask for some work."""
    if case.require:
        return False
    sample = samples.get(case)
    if assignment.parts[case.part].program:
        return not errors(ProgramJudge(assignment, case, sample, Execution(True), sandbox).judge().findings)
    if not sample.expected.keys() <= sample.start.keys():
        return False
    untouched = {name: sample.start[name] for name in sample.expected}
    return not errors(compare_outputs(assignment, case, sample, untouched, sandbox).findings)
