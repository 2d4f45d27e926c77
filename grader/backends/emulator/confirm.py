"""The optimiser can invent a race or an unset read, so only a -G build may accuse anyone of those."""

from collections.abc import Sequence

from grader.findings import Finding

NEEDS_PROOF = ("race", "uninitialized-read")
GAINS_NAMES = ("out-of-bounds", "misaligned")
"""These stand either way, but the -G build knows the arrays' names and dimensions."""


def wants_confirming(findings: Sequence[Finding]) -> bool:
    return any(found.kind in NEEDS_PROOF + GAINS_NAMES for found in findings)


def confirm(
    optimised: Sequence[Finding], debug: Sequence[Finding], debug_finished: bool
) -> tuple[Finding, ...]:
    """Merges the findings of two runs of the same case."""
    suspected = {found.kind for found in optimised} & {*NEEDS_PROOF, *GAINS_NAMES}
    proven = [found for found in debug if found.kind in suspected]
    replaced = {*NEEDS_PROOF, *(found.kind for found in proven)}
    merged = [found for found in optimised if found.kind not in replaced] + proven
    race_is_open = any(found.kind == "race" and found.severity == "error" for found in optimised)
    if race_is_open and not debug_finished and not any(found.kind == "race" for found in proven):
        message = "a possible race could not be confirmed, because the -G build did not run to its end"
        merged.append(Finding("unsupported", message, topic="unconfirmed race"))
    return tuple(merged)
