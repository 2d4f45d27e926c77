"""Carries over proven faults to the cases in which they cannot be seen."""

from collections.abc import Sequence

from msgspec.structs import replace

from grader.cases.plan import Case
from grader.findings import LONG_RUN, Finding, errors
from grader.judge.trial import HAZARDS, Outcome

Ran = Sequence[tuple[Case, Outcome]]
"""Cases of one kernel, function or program."""


def settled_by(ran: Ran, case: Case) -> Outcome | None:
    """The verdict of a case too large to emulate, if running it could only mislead."""
    return _by_requirements(ran, case) or _by_races(ran, case)


def _by_requirements(ran: Ran, case: Case) -> Outcome | None:
    """Otherwise a sum made on the host would earn the points for large sizes on the GPU."""
    for rule in case.require:
        measured = [outcome for other, outcome in ran if rule in other.require and not other.gpu_only]
        unmet = [found for it in measured for found in _errors(it, "requirement") if found.topic == rule.that]
        if unmet and not any(outcome.verdict in ("passed", "lucky") for outcome in measured):
            return Outcome("failed", (unmet[0],))
    return None


def _by_races(ran: Ran, case: Case) -> Outcome | None:
    settings = (case.defines, case.params, case.whole_tiles)
    alike = (
        outcome for other, outcome in ran if (other.defines, other.params, other.whole_tiles) == settings
    )
    racy = [outcome for outcome in alike if _errors(outcome, "race")]
    if not racy:
        return None
    return Outcome(
        "lucky" if all(it.verdict == "lucky" for it in racy) else "failed", _errors(racy[0], "race")
    )


def with_known_hang(ran: Ran, outcome: Outcome) -> Outcome:
    """A program's run that seems too long to emulate is endless, if its function hangs in most cases."""
    hangs = [found for _, other in ran for found in _errors(other, "timeout")[:1]]
    others = tuple(found for found in outcome.findings if found.topic != LONG_RUN)
    if outcome.verdict != "unchecked" or 2 * len(hangs) <= len(ran) or others == outcome.findings:
        return outcome
    return replace(outcome, verdict="failed", unchecked=None, findings=(*others, hangs[0]))


def is_fit_for_sweeps(ran: Ran) -> bool:
    """Sweeps check their own values, so code that is right only on whole tiles is timed too."""
    plain = [outcome for case, outcome in ran if case.whole_tiles and not case.variant]
    hazardous = any(_errors(outcome, *HAZARDS) for outcome in plain)
    return not hazardous and any(outcome.verdict == "passed" for _, outcome in ran)


def _errors(outcome: Outcome, *kinds: str) -> tuple[Finding, ...]:
    return tuple(found for found in errors(outcome.findings) if found.kind in kinds)
