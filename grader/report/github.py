"""Annotations and a step summary for GitHub Actions."""

import os
import re
from pathlib import Path, PurePosixPath

from grader.report import wording
from grader.report.terminal import finding_text, inert
from grader.result.model import Cause, Result

ANNOTATIONS_PER_LEVEL = 10
"""GitHub drops the rest."""
_STATES = {"passed": "✅ passed", "partial": "🟡 partly", "failed": "❌ failed", "unchecked": "⚪ open"}


def publish(result: Result, submission: Path) -> None:
    """Does nothing outside GitHub Actions."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    for level, command in {"error": "error", "warning": "warning", "note": "notice"}.items():
        causes = [cause for cause in result.findings if wording.level(cause) == level]
        for cause in causes[:ANNOTATIONS_PER_LEVEL]:
            print(_annotation(command, cause, _in_workspace(result, cause.file, submission, workspace)))
    _append("GITHUB_STEP_SUMMARY", summary(result))
    names = ("score", "max_score", "unchecked_points")
    _append("GITHUB_OUTPUT", "".join(f"{name}={wording.points(getattr(result, name))}\n" for name in names))


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)


def _in_workspace(result: Result, name: str | None, submission: Path, workspace: Path) -> str | None:
    """The repository's file behind a name in the result. It may be spelt otherwise, or lie deeper."""
    if name is None or name not in result.sources:
        return None
    if submission.is_dir():
        base = PurePosixPath(name).name.lower()
        candidates = sorted(
            (
                path
                for path in submission.rglob("*")
                if path.is_file() and path.suffix.lower().startswith((".c", ".h"))
            ),
            key=lambda path: (path.name.lower() != base, len(path.parts), path),
        )
    else:
        candidates = [submission]
    wanted = _ascii(result.sources[name].encode())
    for path in candidates:
        path = path.resolve()
        if path.is_relative_to(workspace) and _ascii(path.read_bytes()) == wanted:
            return path.relative_to(workspace).as_posix()
    return None


def _ascii(content: bytes) -> bytes:
    """What stays the same however a file was decoded."""
    return re.sub(rb"[^!-~]+", b"", content)


def _annotation(command: str, cause: Cause, path: str | None) -> str:
    properties = {"file": path, "line": cause.line if path else None, "title": wording.heading(cause)}
    found = wording.diagnosis(cause)
    lines = [cause.message if path or not cause.file else f"{wording.place(cause)}: {cause.message}"]
    lines += [f"{site.file}:{site.line}: {site.note}" for site in cause.sites]
    lines += [
        cause.smallest and f"Smallest case: {cause.smallest}",
        found.text if found else "",
        wording.hint(cause),
    ]
    settings = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    return f"::{command} {settings}::{_escaped(chr(10).join(filter(None, lines)))}"


def _escaped(text: str) -> str:
    return inert(text).replace("%", "%25").replace("\n", "%0A")


def summary(result: Result) -> str:
    """GitHub's Markdown."""
    lines = [f"## {_plain(result.title)}: {wording.score_line(result)}", ""]
    lines += ["| | Group | Points | Cases |", "|---|---|--:|---|"]
    for group in result.groups:
        cells = (_STATES[wording.group_state(group)], _plain(group.name), wording.group_score(group))
        lines.append(f"| {' | '.join(cells)} | {wording.tally(group)} |")
    for group in wording.not_checked(result):
        lines += ["", f"Not checked: {_plain(group.name)}. {_plain(wording.why_unchecked(group))}"]
    for cause in result.findings[: wording.SHOWN_FINDINGS]:
        text = wording.cut(finding_text(cause, result.sources), 6000)
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        lines += ["", f"### {wording.heading(cause)}", "", f"{fence}text", text, fence]
    if wording.has_luck(result):
        lines += ["", wording.LUCK]
    return "\n".join(lines) + "\n\n"


def _plain(text: str) -> str:
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", " ".join(wording.visible(text).split()))
