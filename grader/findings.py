"""What can be wrong with a submission."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Kind = Literal[
    "missing-file",
    "compile-error",
    "wrong-signature",
    "wrong-output",
    "unwritten-output",
    "input-modified",
    "out-of-bounds",
    "misaligned",
    "race",
    "uninitialized-read",
    "barrier-divergence",
    "launch-error",
    "api-error",
    "leak",
    "timeout",
    "crash",
    "limit",
    "requirement",
    "output-format",
    "wrong-answer",
    "unsupported",
]
Severity = Literal["error", "warning"]
LONG_RUN = "a program that does so much work"
"""The topic of an `unsupported` finding, for a run that may be endless or only large."""


class Site(Struct, frozen=True):
    """A source line that takes part in a finding, such as one side of a race."""

    file: str
    line: int
    note: str


class Finding(Struct, frozen=True):
    """What happened and where, in the student's own names."""

    kind: Kind
    message: str
    severity: Severity = "error"
    file: str | None = None
    line: int | None = None
    hint: str = ""
    """What to think about. It does not hand over the solution."""
    sites: tuple[Site, ...] = ()
    topic: str = ""
    """Tells apart causes of one kind on one line. It holds nothing that changes from case to case."""
    detail: str = ""
    """Raw text to show as it is, such as the compiler's output."""

    @property
    def cause(self) -> tuple[Kind, str | None, int | None, str]:
        return (self.kind, self.file, self.line, self.topic)


def errors(findings: Iterable[Finding]) -> list[Finding]:
    """The findings that cost points. `unsupported` never does: it leaves them unchecked."""
    return [found for found in findings if found.severity == "error" and found.kind != "unsupported"]
