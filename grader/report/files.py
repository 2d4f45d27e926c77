"""Results on disk. A file replaces only an earlier one of its own kind."""

import re
from pathlib import Path
from typing import Literal

import msgspec

from grader.atomic import write_atomically
from grader.errors import UsageError
from grader.result.model import Result

Kind = Literal["report", "result", "JUnit report", "list of findings"]

REPORT, RESULT = "report.html", "result.json"
STARTS: dict[Kind, bytes] = {
    "report": rb"<!doctype html>.*content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">",
    "result": rb'\{\s*"format": \d+,\s*"title": ".*"student": "',
    "JUnit report": rb'<\?xml [^>]*>\s*<testsuites .*<property name="unchecked_points"',
    "list of findings": rb'\{\s*"format": \d+,\s*"exit_status": ',
}
"""How each has begun in every version of the grader."""
START_BYTES = 4096


def is_kind(path: Path, kind: Kind) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(STARTS[kind], file.read(START_BYTES), re.DOTALL))


def is_vacant(path: Path) -> bool:
    """An empty file, such as `mktemp` makes, has nothing to lose."""
    return not path.exists() or (path.is_file() and not path.stat().st_size)


def check_replaceable(path: Path, kind: Kind, option: str) -> None:
    if not (is_vacant(path) or is_kind(path, kind)):
        raise UsageError(
            f"{path} would be overwritten, and is not a {kind} of the grader's. "
            f"Move it, or give {option} another place."
        )


def replace_own(path: Path, content: bytes, kind: Kind, option: str) -> None:
    check_replaceable(path, kind, option)
    write_atomically(path.resolve(), content)


def check_result_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give --out a folder.")
    check_replaceable(folder / REPORT, "report", "--out")
    check_replaceable(folder / RESULT, "result", "--out")


def result_json(result: Result) -> bytes:
    return msgspec.json.format(msgspec.json.encode(result), indent=1) + b"\n"


def write_result(result: Result, folder: Path, submission: str = "") -> Path:
    """Returns the report's path. `result.json` comes last, so where it exists the report does too."""
    from grader.report.student import render

    check_result_folder(folder)
    write_atomically(folder / REPORT, render(result, submission).encode())
    write_atomically(folder / RESULT, result_json(result))
    return folder / REPORT


def read_result(path: Path) -> Result:
    """Takes `result.json` or its folder."""
    file = path / RESULT if path.is_dir() else path
    try:
        return msgspec.json.decode(file.read_bytes(), type=Result)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(
            f"{file} is not a result that this version of the grader can read: {error}"
        ) from None
