"""Works out the record of a results folder that has none: it is older than records, or has lost its own."""

from collections.abc import Iterable
from pathlib import Path

from grader.course.identity import identity_behind
from grader.course.own_files import ALTERED, UNKNOWN
from grader.course.record import Record
from grader.errors import UsageError
from grader.report.files import REPORT, RESULT, is_kind, read_result
from grader.result.model import Result


def adopt(folder: Path, exports: Iterable[str]) -> Record:
    record = Record(files=dict.fromkeys(exports, UNKNOWN))
    published = []
    for own in folder.glob("students/*/"):
        result, has_report = _result(own / RESULT), is_kind(own / REPORT, "report")
        # `check` leaves the student's id empty.
        if result.student == own.name if result else has_report:
            for name, is_whole in ((REPORT, has_report), (RESULT, result)):
                record.files[f"students/{own.name}/{name}"] = UNKNOWN if is_whole else ALTERED
            if result:
                record.work[own.name] = result.run.source_hash
                published.append(result)
    measured = filter(None, map(_result, folder.glob("private/results/*.json")))
    record.assignment = identity_behind(published or list(measured))
    return record


def _result(path: Path) -> Result | None:
    try:
        return read_result(path)
    except (FileNotFoundError, UsageError):
        return None
