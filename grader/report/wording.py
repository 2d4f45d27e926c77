"""The words that all formats share."""

import shlex
from collections import Counter
from collections.abc import Sequence

from grader.findings import Finding, Kind
from grader.result.evidence import Diagnosis, Pattern
from grader.result.model import WHY_UNCHECKED, Cause, GroupResult, Result

KINDS: dict[Kind, str] = {
    "missing-file": "Missing or unusable file",
    "compile-error": "Does not compile",
    "wrong-signature": "Wrong name or parameters",
    "wrong-output": "Wrong values",
    "unwritten-output": "Output never written",
    "input-modified": "Input changed",
    "out-of-bounds": "Access out of bounds",
    "misaligned": "Misaligned access",
    "race": "Race",
    "uninitialized-read": "Use of an unset value",
    "barrier-divergence": "Barrier not reached by all threads",
    "launch-error": "Invalid launch",
    "api-error": "Faulty CUDA call",
    "leak": "Memory not freed",
    "timeout": "Does not finish",
    "crash": "Crash",
    "limit": "Over a limit",
    "requirement": "Requirement not met",
    "output-format": "Output format",
    "wrong-answer": "Wrong or missing answer",
    "unsupported": "Could not be checked",
}
PATTERNS: dict[Pattern, str] = {
    "grid": "the grid is too small",
    "one-block": "only the first block's part",
    "transposed": "transposed",
    "short-sum": "last terms of the sum missing",
    "precision": "precision lost",
    "square": "right only for square shapes",
    "partial-tile": "the last, partial tile",
    "zeros": "all zeros",
}
SHOWN_FINDINGS = 30
"""In any report. `result.json` has them all."""
LUCK = (
    "Right only by luck: the values come out right when the warps happen to run in step and invalid reads "
    "happen to give zero. A GPU promises neither, so such a case keeps only a share of its points."
)


def points(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def number(value: float) -> str:
    return (
        f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}" if abs(value) < 1 else f"{value:.4g}"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shape(sides: Sequence[int]) -> str:
    return " x ".join(map(str, sides))


def where_run(result: Result) -> str:
    names = {"emulator": "the emulator", "gpu": result.run.device or "a GPU"}
    places = " and ".join(names.get(backend, backend) for backend in result.run.backends)
    return f"Run on {places}" if places else "Not run"


def place(finding: Finding) -> str:
    return ":".join(str(part) for part in (finding.file, finding.line) if part) if finding.file else ""


def level(finding: Finding) -> str:
    """`unsupported` is nobody's error."""
    return "note" if finding.kind == "unsupported" else finding.severity


def diagnosis(finding: Finding) -> Diagnosis | None:
    return finding.evidence.diagnosis if isinstance(finding, Cause) and finding.evidence else None


def heading(finding: Finding) -> str:
    found = diagnosis(finding)
    return KINDS[finding.kind] + (f": {PATTERNS[found.pattern]}" if found else "")


def hint(finding: Finding) -> str:
    found = diagnosis(finding)
    return found.hint if found else finding.hint


def repeat_command(result: Result, cause: Cause, submission: str) -> str:
    """Without the submission's path, it is for a student in the folder of their files."""
    submission = submission or (next(iter(result.sources)) if len(result.sources) == 1 else ".")
    return shlex.join(["grader", "check", result.run.assignment, submission, *cause.repeat])


def score_line(result: Result) -> str:
    if not result.unchecked_points:
        return f"{points(result.score)} / {points(result.max_score)}"
    checked = result.max_score - result.unchecked_points
    return (
        f"{points(result.score)} / {points(checked)} checked, {points(result.unchecked_points)} not checked"
    )


def group_state(group: GroupResult) -> str:
    """`passed`, `partial`, `failed` or `unchecked`."""
    if group.mark is None:
        verdicts = {case.verdict for case in group.cases}
        if verdicts & {"failed", "lucky"}:
            return "partial" if group.score else "failed"
        if not verdicts or "unchecked" in verdicts:
            return "unchecked"
    return "passed" if group.score >= group.points else "partial" if group.score else "failed"


def group_score(group: GroupResult) -> str:
    open_wholly = group_state(group) == "unchecked" and not group.score
    return f"{'-' if open_wholly else points(group.score)} / {points(group.points)}"


def tally(group: GroupResult) -> str:
    """How its cases went, such as `3 of 8 cases passed, 5 right only by luck`."""
    verdicts = Counter(case.verdict for case in group.cases)
    if group.mark is not None:
        return "marked by the instructor"
    if verdicts["unchecked"] == len(group.cases):
        return "not checked"
    if group.answer:
        return "right answer" if verdicts["passed"] else "wrong answer" if group.answer.given else "no answer"
    parts = [f"{verdicts['passed']} of {counted(len(group.cases), 'case')} passed"]
    parts += [f"{verdicts['lucky']} right only by luck"] * bool(verdicts["lucky"])
    parts += [f"{verdicts['unchecked']} not checked"] * bool(verdicts["unchecked"])
    return ", ".join(parts) + ("; all or nothing" if group.credit == "all" and verdicts["failed"] else "")


def not_checked(result: Result) -> list[GroupResult]:
    return [
        g for g in result.groups if g.mark is None and (g.unchecked_points or group_state(g) == "unchecked")
    ]


def why_unchecked(group: GroupResult) -> str:
    return group.note or (
        WHY_UNCHECKED[group.unchecked] if group.unchecked else "Some of its cases did not run."
    )


def has_luck(result: Result) -> bool:
    return any(case.verdict == "lucky" for group in result.groups for case in group.cases)


def source_lines(text: str) -> list[str]:
    """As the compiler numbers them. `splitlines` would also break at a form feed."""
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def sites(finding: Finding) -> list[tuple[str, int, str]]:
    """File, line number and note of each line that takes part."""
    found = [(site.file, site.line, site.note) for site in finding.sites]
    if finding.file and finding.line and (finding.file, finding.line) not in [site[:2] for site in found]:
        found.insert(0, (finding.file, finding.line, ""))
    return found


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + " [...]"


def follows_from(result: Result) -> dict[int, int]:
    """Maps a wrong output to an earlier error that is in each of its cases, both by index in `findings`."""
    found_with: dict[int, set[int]] = {}
    for case in (case for group in result.groups for case in group.cases):
        for index in case.causes:
            found_with.setdefault(index, set(case.causes)).intersection_update(case.causes)
    symptoms = {i for i, cause in enumerate(result.findings) if cause.kind.endswith("-output")}
    errors = {i for i, cause in enumerate(result.findings) if level(cause) == "error"} - symptoms
    firsts = {index: min(found_with.get(index, set()) & errors, default=index) for index in symptoms}
    return {index: first for index, first in firsts.items() if first < index}


def causes_of(result: Result, group: GroupResult) -> Sequence[Cause]:
    indices = () if group.hidden else sorted({index for case in group.cases for index in case.causes})
    return [result.findings[index] for index in indices]


def visible(text: str) -> str:
    """Spells out control characters, and those that reorder or hide text, as Python would."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    text = text.replace("\r\n", "\n")
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text)
