"""The cases that are timed."""

from msgspec.structs import replace

from grader.cases.plan import Case, select
from grader.spec.assignment import Assignment
from grader.spec.expressions import whole
from grader.spec.models import Selection
from grader.spec.parts import dimensions
from grader.spec.sizes import sweep_values
from grader.spec.timing import Sweep

REPEATS = 9


def repeats_of(case: Case) -> list[Case]:
    """Each has data of its own, so that remembering an earlier answer gains nothing."""
    return [replace(case, seed=(case.seed + turn + 1) % 2**63, gpu_only=True) for turn in range(REPEATS)]


def sweep_lines(assignment: Assignment, sweep: Sweep, seed: int, slow: bool) -> dict[str, list[Case]]:
    """By the label of the line. Without `series` there is one, with an empty label."""
    settings = {f"{name}={value}": {name: value} for name, values in sweep.series.items() for value in values}
    values = [*sweep.values, *(sweep.slow_values if slow else [])]
    return {
        label: [sweep_case(assignment, sweep, whole(value, {}), setting, seed) for value in values]
        for label, setting in (settings or {"": {}}).items()
    }


def sweep_case(assignment: Assignment, sweep: Sweep, x: int, setting: dict[str, int], seed: int) -> Case:
    part = assignment.parts[assignment.part_name(sweep.part)]
    chosen = sweep_values(sweep, part, x, setting)
    selection = Selection(
        part=sweep.part,
        shapes=[{name: chosen[name] for name in dimensions(part)}],
        defines={name: value for name, value in chosen.items() if name in part.defines},
        params={name: value for name, value in chosen.items() if name in part.params},
        memory=sweep.memory,
    )
    return next(select(assignment, selection, seed, gpu_only=True))
