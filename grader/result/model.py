"""`result.json`. A student may read all of it: nothing in it comes from a hidden case but its verdict."""

from typing import Literal

from msgspec import Struct, field

from grader.counters import LineCounts
from grader.findings import Finding
from grader.result.evidence import Evidence
from grader.result.timing import SpeedRatio, Timing

Verdict = Literal["passed", "lucky", "failed", "unchecked"]
Unchecked = Literal[
    "gpu-only", "hidden", "manual", "opt-in", "unsupported", "ambiguous", "unread", "provided"
]
"""Why points were not checked. `check` excuses the first four."""
WHY_UNCHECKED: dict[Unchecked, str] = {
    "gpu-only": "It needs a GPU.",
    "hidden": "Its cases are hidden, and run only when the instructor grades.",
    "manual": "The instructor marks it.",
    "opt-in": "It runs only with --slow.",
    "unsupported": "The code uses something that could not be checked on this machine.",
    "ambiguous": "More than one file could be the answer.",
    "unread": "The grader could not read all that was handed in.",
    "provided": "It does not build, and the fault may lie in the assignment's own files.",
}


class Cause(Finding, frozen=True, kw_only=True):
    """A finding, once for all the cases that hit it. Its message is from the smallest of them."""

    cases: int = 0
    smallest: str = ""
    """That case's label, such as `M=1 N=1 K=17`. Empty for a finding that no public case is behind."""
    repeat: tuple[str, ...] = ()
    """The options of `grader check` that run just that case."""
    evidence: Evidence | None = None


class CaseResult(Struct, frozen=True, omit_defaults=True):
    label: str
    verdict: Verdict
    causes: tuple[int, ...] = ()
    """Indices into the result's `findings`."""
    backends: tuple[str, ...] = ()
    error: float | None = None
    """The largest finite error, as a multiple of the tolerance."""
    printed: str = ""
    """The start of what the code printed, for a case that did not pass."""
    speed: SpeedRatio | None = None
    speed_share: float | None = None


class Answer(Struct, frozen=True):
    question: str
    given: str | None
    working: dict[str, float] = field(default_factory=dict)
    """The steps of the formula, with the values measured from the student's code."""
    documents: tuple[str, ...] = ()


class GroupResult(Struct, frozen=True):
    """A line of the rubric: a group of cases, or a question, which has one case."""

    name: str
    cases: tuple[CaseResult, ...] = ()
    points: float = 0.0
    score: float = 0.0
    unchecked_points: float = 0.0
    unchecked: Unchecked | None = None
    note: str = ""
    """Says why it is unchecked, in a sentence."""
    credit: Literal["proportional", "all"] = "proportional"
    hidden: bool = False
    answer: Answer | None = None
    mark: float | None = None
    """The instructor's own score for it, which replaces the measured one."""
    comment: str = ""


class Profile(Struct, frozen=True):
    """The emulator's counters on one public case."""

    case: str
    lines: tuple[LineCounts, ...]
    metrics: dict[str, float]
    """By the names that requirements use, such as `global_loads` and `loads_per_element(A)`."""
    model: dict[str, float] = field(default_factory=dict)
    """The same for the model solution."""


class Adjustment(Struct, frozen=True):
    """The instructor's change to the total: a late penalty, an override, or only a comment."""

    reason: str
    points: float = 0.0


class Provenance(Struct, frozen=True):
    """What is needed to repeat the run."""

    grader: str
    assignment: str
    """As typed on the command line."""
    assignment_hash: str
    source_hash: str
    seed: int
    compiler: str
    backends: tuple[str, ...]
    device: str | None = None
    sandboxed: bool = True


class Result(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    title: str
    student: str = ""
    score: float = 0.0
    max_score: float = 0.0
    unchecked_points: float = 0.0
    findings: tuple[Cause, ...] = ()
    """The one to fix first comes first."""
    groups: tuple[GroupResult, ...] = ()
    metrics: tuple[Profile, ...] = ()
    timings: tuple[Timing, ...] = ()
    adjustments: tuple[Adjustment, ...] = ()
    sources: dict[str, str] = field(default_factory=dict)
    run: Provenance
