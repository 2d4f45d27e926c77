"""Turns what the compilers printed into findings."""

import re
from collections.abc import Collection

from grader.findings import Finding

DETAIL_CHARACTERS = 6000
MOST_WARNINGS = 8
"""Every case carries its build's findings."""

_ERRORS = (
    # nvcc's front end, then gcc.
    re.compile(
        r"^(?P<file>[^\s(][^(\n]*)\((?P<line>\d+)\): (?:catastrophic )?error[^:\n]*: (?P<text>.+)", re.M
    ),
    re.compile(r"^(?P<file>[^\s:][^:\n]*):(?P<line>\d+):(?:\d+:)? (?:fatal )?error: (?P<text>.+)", re.M),
)
_UNPLACED_ERROR = re.compile(
    r"(?:error|fatal)\s*: (.+)|(undefined reference to .+|multiple definition of .+)"
)
_ABOUT_THE_GRADERS_UNIT = re.compile(
    r'^In file included from /\S+:\d+:\n| in the compilation of "[^"\n]*"', re.M
)
_MISSING_HEADER = re.compile(r"(?:in [^:]+: )?(.+): No such file or directory")
_REDEFINED = re.compile(r"""^([^\s:][^:\n]*):(\d+):(?:\d+:)? warning: ["'](\w+)["'] redefined""", re.M)
_UNSET_VALUE = re.compile(r"^([^\s(][^(\n]*)\((\d+)\): warning #(?:549|940)-D: (.+)", re.M)
"""A variable that is used before it is set, and a missing return. The optimiser leaves no trace of either."""


def compile_error(output: str, student_files: Collection[str]) -> Finding:
    """The first error, since the later ones usually follow from it."""
    detail = _ABOUT_THE_GRADERS_UNIT.sub("", output).strip()[:DETAIL_CHARACTERS]
    placed = [match for pattern in _ERRORS if (match := pattern.search(output))]
    if not placed:
        unplaced = _UNPLACED_ERROR.search(output)
        message = (unplaced[1] or unplaced[2]) if unplaced else "the compiler failed"
        return Finding("compile-error", message[:300], detail=detail)
    first = min(placed, key=re.Match.start)
    file, message = first["file"].removeprefix("./"), first["text"][:300]
    if file not in student_files:
        return Finding("compile-error", f"in {file.rpartition('/')[2]}: {message}", detail=detail)
    return Finding("compile-error", message, file=file, line=int(first["line"]), detail=detail)


def first_error_in_full(output: str) -> str:
    """With the line of code that the compiler quotes under it, and without the file's name."""
    placed = [match for pattern in _ERRORS if (match := pattern.search(output))]
    start = min((match.start("text") for match in placed), default=len(output))
    return "\n".join(output[start:].split("\n", 2)[:2])


def missing_header(failure: Finding) -> str | None:
    """The name, as the code wrote it, if the compiler stopped for want of a file."""
    match = _MISSING_HEADER.fullmatch(failure.message) if failure.kind == "compile-error" else None
    return match[1] if match else None


def unset_values(output: str, student_files: Collection[str]) -> list[Finding]:
    return [
        Finding("uninitialized-read", f"nvcc warns: {text[:300]}", "warning", file, int(line), topic="nvcc")
        for file, line, text in dict.fromkeys(_UNSET_VALUE.findall(output))
        if file in student_files
    ][:MOST_WARNINGS]


def overridden_defines(
    output: str, defines: Collection[str], student_files: Collection[str]
) -> list[Finding]:
    """The code compiles, but not with the value that the case is about."""
    return [
        Finding(
            "requirement",
            f"this line replaces the {name} that the grader sets",
            severity="warning",
            file=file,
            line=int(line),
            hint=f"Put your own value between #ifndef {name} and #endif. A parameter needs another name.",
            topic=name,
        )
        for file, line, name in dict.fromkeys(_REDEFINED.findall(output))
        if name in defines and file in student_files
    ]
