"""Results on disk."""

import os
from pathlib import Path

import msgspec

from grader.errors import UsageError
from grader.result.model import Result


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a run that was interrupted, finds the old file or the new one and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with draft.open("xb") as file:
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_result(result: Result, folder: Path, submission: str = "") -> Path:
    """Returns the report's path. `result.json` comes last, so where it exists the report does too."""
    from grader.report.student import render

    report = folder / "report.html"
    write_atomically(report, render(result, submission).encode())
    write_atomically(
        folder / "result.json", msgspec.json.format(msgspec.json.encode(result), indent=1) + b"\n"
    )
    return report


def read_result(path: Path) -> Result:
    """Takes `result.json` or its folder."""
    file = path / "result.json" if path.is_dir() else path
    try:
        return msgspec.json.decode(file.read_bytes(), type=Result)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UsageError(
            f"{file} is not a result that this version of the grader can read: {error}"
        ) from None
