"""Results on disk."""

from pathlib import Path

import msgspec

from grader.atomic import write_atomically
from grader.errors import UsageError
from grader.result.model import Result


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
