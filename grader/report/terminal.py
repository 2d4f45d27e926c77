"""The short form of the report, as text."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from grader.findings import Finding
from grader.report import wording
from grader.result.model import Cause, Result

Line = tuple[str, str]
"""A style and its text."""

FIRST_FINDINGS, DETAIL_LINES = 5, 12
_STYLES = {"error": "1;31", "warning": "1;33", "note": "1;36", "bold": "1", "faint": "2"}
_STYLES |= {"passed": "32", "partial": "33", "failed": "31", "unchecked": "36"}
_MARKS = {"passed": "pass", "partial": "PART", "failed": "FAIL", "unchecked": "open"}
# CI runners obey `::command` at the start of a line, and `##[command]` anywhere in it.
_COMMAND = re.compile(r"^\s*:(?=:)|##(?=\w*\[)", re.M)


def inert(text: str) -> str:
    """The text, unable to steer a terminal or a CI runner."""
    return _COMMAND.sub(r"\g<0> ", wording.visible(text))


def print_result(result: Result, report_path: Path | None, submission: str = "") -> None:
    """`submission` is as typed, for the command that repeats a case."""
    _print(_result_lines(result, report_path, submission), stderr=False)


def print_findings(findings: Sequence[Finding], sources: dict[str, str], stderr: bool = False) -> None:
    _print((line for found in findings for line in (*_finding_lines(found, sources), ("", ""))), stderr)


def finding_text(finding: Finding, sources: dict[str, str]) -> str:
    return wording.visible("\n".join(text for _, text in _finding_lines(finding, sources)))


def _print(lines: Iterable[Line], stderr: bool) -> None:
    stream = sys.stderr if stderr else sys.stdout
    coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    encoding = stream.encoding or "utf-8"
    for style, raw in lines:
        text = inert(raw).encode(encoding, "backslashreplace").decode(encoding)
        print(f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if coloured and style else text, file=stream)
    stream.flush()


def _result_lines(result: Result, report_path: Path | None, submission: str) -> Iterator[Line]:
    follows_from, repeated = wording.follows_from(result), set()
    for index, cause in enumerate(result.findings[:FIRST_FINDINGS]):
        yield from _finding_lines(cause, result.sources)
        if index in follows_from:
            first = result.findings[follows_from[index]]
            yield "", f"  It occurs only together with the {first.kind} above, and may go when that does."
        if cause.repeat and cause.repeat not in repeated:
            repeated.add(cause.repeat)
            yield "faint", f"  Repeat it: {wording.repeat_command(result, cause, submission)}"
        yield "", ""
    if more := len(result.findings[FIRST_FINDINGS:]):
        yield "", f"The report has {wording.counted(more, 'more finding')}.\n"
    yield from _rubric_lines(result)
    for timing in result.timings:
        for conclusion in timing.conclusions:
            yield "", f"  {timing.title}: {conclusion}"
    for group in wording.not_checked(result):
        worth = f" ({wording.points(group.unchecked_points)} points)" if group.unchecked_points else ""
        yield "unchecked", f"  Not checked: {group.name}{worth}. {wording.why_unchecked(group)}"
    if wording.has_luck(result):
        yield "faint", f"  {wording.LUCK}"
    yield "bold", f"\n{result.title}: {wording.score_line(result)}"
    if report_path:
        yield "", f"Report: {report_path}"


def _rubric_lines(result: Result) -> Iterator[Line]:
    width = max((len(group.name) for group in result.groups), default=0)
    for group in result.groups:
        state, score = wording.group_state(group), wording.group_score(group)
        yield state, f"  {_MARKS[state]}  {group.name:{width}}  {score:>11}  {wording.tally(group)}"
    for change in result.adjustments:
        yield "", f"  {change.reason}" + (f" ({change.points:+g} points)" if change.points else "")


def _finding_lines(finding: Finding, sources: dict[str, str]) -> Iterator[Line]:
    level = wording.level(finding)
    where = wording.place(finding)
    yield level, f"{where + ': ' if where else ''}{level}: {finding.message} [{finding.kind}]"
    quoted = _quoted_lines(finding, sources)
    width = max((len(code) for _, _, code, note in quoted if note and len(code) <= 80), default=0)
    for file, line, code, note in quoted:
        label = line if file == finding.file else f"{file}:{line}"
        yield "", f"  {label:>4} | {code:{width}}   {note}".rstrip()
    detail = finding.detail.splitlines()
    for text in detail[:DETAIL_LINES] + ["[...]"] * (len(detail) > DETAIL_LINES):
        yield "faint", f"  > {wording.cut(text, 200)}".rstrip()
    if isinstance(finding, Cause) and finding.smallest:
        smallest = "Smallest failing case" if level == "error" else "Smallest case"
        yield (
            "",
            f"  {smallest}: {finding.smallest} (seen in {wording.counted(max(finding.cases, 1), 'case')})",
        )
    if found := wording.diagnosis(finding):
        yield "", f"  {found.text}"
    if hint := wording.hint(finding):
        yield "", f"  {hint}"


def _quoted_lines(finding: Finding, sources: dict[str, str]) -> list[tuple[str, int, str, str]]:
    quoted = []
    for file, line, note in wording.sites(finding):
        lines = wording.source_lines(sources.get(file, ""))
        code = wording.cut(lines[line - 1].strip().expandtabs(1), 200) if 0 < line <= len(lines) else ""
        if code or note:
            quoted.append((file, line, code, note))
    return quoted
