"""What helps a student but changes no score: smaller failing shapes, pictures, and counters."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from grader import metrics
from grader.cases.plan import Case
from grader.cases.shapes import ShapeSpace, extents_of
from grader.counters import Counts, LaunchRecord, LineCounts
from grader.errors import UsageError
from grader.judge.causes import Causes, Tally
from grader.judge.compare import unwritten
from grader.judge.evidence import TELLING_CASES, TELLING_ELEMENTS, corroborated, gather
from grader.judge.trial import SYMPTOMS, Outcome, Trial
from grader.result.evidence import Evidence
from grader.result.model import Profile
from grader.spec.expressions import ExpressionError, names_in
from grader.spec.models import Selection
from grader.spec.parts import arrays

Ran = Sequence[tuple[Case, Outcome]]

SHRUNK_CAUSES = 3
SHRINK_TRIES = 24
LARGEST_PICTURED = 1 << 24
SHRINKABLE = ("out-of-bounds", "misaligned", "race", "uninitialized-read", "input-modified", *SYMPTOMS)


def explain(trial: Trial, causes: Causes, ran: Ran, shrink: bool) -> None:
    tallies = [causes.tallies[key] for key in causes.ordered()]
    shrinkable = [it for it in tallies if it.finding.severity == "error" and it.finding.kind in SHRINKABLE]
    for tally in shrinkable[: SHRUNK_CAUSES if shrink else 0]:
        _shrink(trial, tally)
    for tally in tallies:
        if tally.finding.kind in SYMPTOMS:
            tally.evidence = _evidence(trial, tally, ran)


def _shrink(trial: Trial, tally: Tally) -> None:
    """Greedy: keep any smaller shape that still has the same cause."""
    if tally.case is None or tally.outcome is None or tally.outcome.backends != ("emulator",):
        return
    part = trial.assignment.parts[tally.case.part]
    space = ShapeSpace(part, Selection(), {**tally.case.defines, **tally.case.params})
    tried = {tuple(tally.case.shape.values())}
    while len(tried) <= SHRINK_TRIES:
        untried = (it for it in _smaller(tally.case) if tuple(it.shape.values()) not in tried)
        case = next(untried, None)
        if case is None:
            return
        tried.add(tuple(case.shape.values()))
        try:
            outcome = trial.run(replace(case, require=()), afresh=True) if space.allows(case.shape) else None
        except (UsageError, ExpressionError):
            return  # The assignment was not written for this shape.
        for found in outcome.findings if outcome else ():
            if found.cause == tally.finding.cause and found.severity == "error":
                tally.finding, tally.case, tally.outcome = found, case, outcome


def _smaller(case: Case) -> Iterator[Case]:
    for name, size in case.shape.items():
        tile = case.tiles[name]
        sizes = sorted({it for it in (1, 2, tile, tile + 1, size - tile, size // 2) if 0 < it < size})
        yield from (replace(case, shape={**case.shape, name: smaller}) for smaller in sizes)


def _evidence(trial: Trial, tally: Tally, ran: Ran) -> Evidence | None:
    """The smallest case gives numbers to check by hand. Patterns show in larger ones, which are run again."""
    name = tally.finding.topic
    smallest = _gather(trial, name, tally.case, tally.outcome, ran) if tally.case and tally.outcome else None
    if smallest is None or tally.case is None:
        return None
    failing = [
        case
        for case, outcome in ran
        if case.part == tally.case.part
        and not case.gpu_only
        and any(found.cause == tally.finding.cause for found in outcome.findings)
    ]
    witnesses = []
    for case in _witnesses(trial, name, failing):
        again = tally.outcome if case == tally.case else trial.run(replace(case, require=()))
        if again and (found := _gather(trial, name, case, again, ran)):
            witnesses.append((case.label, found))
    return corroborated(smallest, witnesses)


def _witnesses(trial: Trial, name: str, failing: list[Case]) -> list[Case]:
    """The first case that spans several tiles in the most dimensions, or a few if the output is tiny."""

    def spread(case: Case) -> tuple[bool, int]:
        tiles = (size / case.tiles[dimension] for dimension, size in case.shape.items())
        return not case.variant, sum((count > 1) + (count >= 2) for count in tiles)

    sizes = ((case, math.prod(_layout(trial, name, case)[0])) for case in failing)
    telling = [case for case, size in sizes if TELLING_ELEMENTS <= size <= LARGEST_PICTURED]
    if telling:
        return [max(telling, key=spread)]
    return sorted(failing, key=lambda case: not case.variant)[-TELLING_CASES:]


def _layout(trial: Trial, name: str, case: Case) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """An output's shape, and a block's extent along each of its axes."""
    for array in arrays(trial.assignment.parts[case.part]):
        if array.name == name:
            sides = (max((case.tiles.get(it, 1) for it in names_in(x)), default=1) for x in array.shape or [])
            return extents_of(array, case.values), tuple(sides)
    return (), ()


def _gather(trial: Trial, name: str, case: Case, outcome: Outcome, ran: Ran) -> Evidence | None:
    wrong = next((it for it in outcome.comparison.mismatches if it.name == name), None)
    if wrong is None or wrong.expected.size > LARGEST_PICTURED:
        return None
    siblings = [
        (other.shape, not any(it.kind in SYMPTOMS for it in result.findings))
        for other, result in ran
        if (other.part, other.variant) == (case.part, case.variant) and result.execution.finished
    ]
    expected, actual = wrong.expected, wrong.actual
    return gather(
        name,
        expected,
        actual,
        wrong.allowance.error(expected, actual),
        unwritten(actual),
        trial.samples.get(case).start,
        _layout(trial, name, case)[1],
        _covered(outcome.execution.launches, expected.ndim),
        siblings,
        case.tiles,
    )


def _covered(launches: Sequence[LaunchRecord], axes: int) -> tuple[int, ...] | None:
    """How far the only launch reaches, if its threads map onto the output's axes."""
    if len(launches) != 1 or not 1 <= axes <= 3:
        return None
    reach = [blocks * threads for blocks, threads in zip(launches[0].grid, launches[0].block, strict=True)]
    return tuple(reversed(reach[:axes])) if math.prod(reach[axes:]) == 1 else None


def profile(trial: Trial, case: Case) -> Profile | None:
    outcome = trial.run(replace(case, require=()), profile=True)
    launches = outcome.execution.launches
    if not launches:
        return None
    measured = metrics.measure(launches, outcome.execution.host)
    if measured["flops"]:
        accesses = measured["global_loads"] + measured["global_stores"] + measured["global_atomics"]
        measured["global_accesses_per_flop"] = accesses / measured["flops"]
    loads_per_element = metrics.per_array(launches)["loads_per_element"]
    for array in arrays(trial.assignment.parts[case.part]):
        if array.role in ("input", "inout"):
            measured[f"loads_per_element({array.name})"] = loads_per_element(array.name)
    by_line: dict[tuple[str, int], list[Counts]] = {}
    for line in (line for launch in launches for line in launch.lines):
        by_line.setdefault((line.file, line.line), []).append(line.counts)
    lines = tuple(LineCounts(*place, _summed(counts)) for place, counts in sorted(by_line.items()))
    return Profile(case.label, lines, measured)


def _summed(counts: list[Counts]) -> Counts:
    return Counts(*(sum(getattr(it, name) for it in counts) for name in Counts.__struct_fields__))
