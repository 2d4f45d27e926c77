"""What helps a student but changes no score: smaller failing shapes, pictures, and counters."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from grader import metrics
from grader.cases.plan import Case
from grader.cases.shapes import ShapeSpace
from grader.counters import Counts, LineCounts
from grader.errors import UsageError
from grader.judge.causes import Causes, Tally
from grader.judge.compare import unwritten
from grader.judge.evidence import gather
from grader.judge.trial import SYMPTOMS, Outcome, Trial
from grader.result.model import Profile
from grader.spec.expressions import ExpressionError, names_in
from grader.spec.models import Selection
from grader.spec.parts import arrays

SHRUNK_CAUSES = 3
SHRINK_TRIES = 24
LARGEST_PICTURED = 1 << 24
SHRINKABLE = ("out-of-bounds", "misaligned", "race", "uninitialized-read", "input-modified", *SYMPTOMS)


def explain(trial: Trial, causes: Causes, ran: Sequence[tuple[Case, Outcome]], shrink: bool) -> None:
    tallies = [causes.tallies[key] for key in causes.ordered()]
    shrinkable = [it for it in tallies if it.finding.severity == "error" and it.finding.kind in SHRINKABLE]
    for tally in shrinkable[: SHRUNK_CAUSES if shrink else 0]:
        _shrink(trial, tally)
    for tally in tallies:
        if tally.finding.kind in SYMPTOMS:
            _picture(trial, tally, ran)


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


def _picture(trial: Trial, tally: Tally, ran: Sequence[tuple[Case, Outcome]]) -> None:
    case, outcome = tally.case, tally.outcome
    if case is None or outcome is None:
        return
    wrong = [it for it in outcome.comparison.mismatches if it.name == tally.finding.topic]
    if not wrong or wrong[0].expected.size > LARGEST_PICTURED:
        return
    name, expected, actual, allowance = wrong[0].name, wrong[0].expected, wrong[0].actual, wrong[0].allowance
    output = next((it for it in arrays(trial.assignment.parts[case.part]) if it.name == name), None)
    extents = output.shape or [] if output else []
    tiles = [max((case.tiles.get(it, 0) for it in names_in(extent)), default=0) for extent in extents]
    tile = tuple(size or extent for size, extent in zip(tiles or expected.shape, expected.shape, strict=True))
    siblings = [
        (other.shape, not any(it.kind in SYMPTOMS for it in result.findings))
        for other, result in ran
        if (other.part, other.variant) == (case.part, case.variant) and result.execution.finished
    ]
    launches = outcome.execution.launches
    covered = None
    if len(launches) == 1 and 1 <= expected.ndim <= 3:
        reach = [
            blocks * threads for blocks, threads in zip(launches[0].grid, launches[0].block, strict=True)
        ]
        covered = tuple(reversed(reach[: expected.ndim])) if max([1, *reach[expected.ndim :]]) == 1 else None
    error, inputs = allowance.error(expected, actual), trial.samples.get(case).start
    tally.evidence = gather(name, expected, actual, error, unwritten(actual), inputs, tile, covered, siblings)


def profile(trial: Trial, case: Case) -> Profile | None:
    outcome = trial.run(replace(case, require=()), profile=True)
    launches = outcome.execution.launches
    if not launches:
        return None
    measured = metrics.measure(launches, outcome.execution.host)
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
