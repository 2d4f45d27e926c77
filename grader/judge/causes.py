"""Gathers the findings of all cases into one entry for each cause."""

from msgspec import Struct
from msgspec.structs import asdict

from grader.cases.plan import Case
from grader.findings import Finding, Kind
from grader.judge.trial import Outcome
from grader.result.evidence import Evidence
from grader.result.model import Cause

MAX_CAUSES_PER_KIND = 8

FIX_FIRST: tuple[Kind, ...] = (
    *("missing-file", "compile-error", "wrong-signature", "launch-error", "api-error", "out-of-bounds"),
    *("misaligned", "barrier-divergence", "race", "uninitialized-read", "crash", "timeout", "limit"),
    *("input-modified", "unwritten-output", "wrong-output", "output-format", "requirement", "wrong-answer"),
    *("unsupported", "leak"),
)
"""Causes before their symptoms."""

Key = tuple[object, ...]


class Tally(Struct):
    finding: Finding
    case: Case | None
    """The smallest that has the finding."""
    outcome: Outcome | None
    cases: int = 0
    evidence: Evidence | None = None


class Causes:
    def __init__(self) -> None:
        self.tallies: dict[Key, Tally] = {}

    def add(self, findings: tuple[Finding, ...], case: Case | None, outcome: Outcome | None) -> list[Key]:
        """Cases must come smallest first."""
        keys: dict[Key, None] = {}
        for found in findings:
            key: Key = found.cause
            alike = [other for other, tally in self.tallies.items() if tally.finding.kind == found.kind]
            if key not in self.tallies and len(alike) >= MAX_CAUSES_PER_KIND:
                key = alike[-1]
            tally = self.tallies.setdefault(key, Tally(found, case, outcome))
            if found.severity == "error" and tally.finding.severity == "warning":
                tally.finding, tally.case, tally.outcome = found, case, outcome
            tally.cases += key not in keys
            keys[key] = None
        return list(keys)

    def add_hidden(self, findings: tuple[Finding, ...]) -> list[Key]:
        """Only the kind is told: a message, a line or a file name could carry a hidden shape."""
        kinds = sorted({found.kind for found in findings if found.severity == "error"})
        message = "found in a hidden case, whose details are not shown"
        return self.add(tuple(Finding(kind, message, topic="hidden") for kind in kinds), None, None)

    def ordered(self) -> list[Key]:
        def rank(key: Key) -> tuple[bool, bool, int, int]:
            found = self.tallies[key].finding
            return (
                found.severity != "error",
                found.topic == "hidden",
                FIX_FIRST.index(found.kind),
                found.line or 0,
            )

        return sorted(self.tallies, key=rank)

    def cause(self, key: Key, seed_options: tuple[str, ...]) -> Cause:
        tally = self.tallies[key]
        ran = tally.case if tally.outcome and tally.outcome.backends else None
        return Cause(
            **asdict(tally.finding),
            cases=tally.cases,
            smallest=ran.label if ran else "",
            repeat=("--case", ran.label, *seed_options) if ran else (),
            evidence=tally.evidence,
        )
