"""What a results folder remembers from one run to the next."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from grader.cache import digest
from grader.course.identity import Identity
from grader.errors import UsageError

FORMAT = 1


class Remembered(Struct, frozen=True, forbid_unknown_fields=True):
    """Files given to earlier runs. Forgetting to name one again must not change a grade."""

    format: Literal[1] = 1
    marks: tuple[str, ...] = ()
    roster: str | None = None


class GivenMark(Struct, frozen=True):
    student: str
    item: str
    work: str | None
    """The hash of the submission that it was given for. None until that student has been graded."""


class Record(Struct, kw_only=True):
    assignment: Identity | None = None
    """None until somebody has been graded."""
    secret: int | None = None
    sheets: Remembered | None = None
    """These two also have files of their own, so that either copy shows damage to the other."""
    files: dict[str, str] = {}
    """The checksum of each file that the grader made, by its path in the folder."""
    work: dict[str, str] = {}
    """The hash of each student's submission, as last graded. Empty for one who was absent."""
    marks: dict[str, GivenMark] = {}
    """By a hash of the mark's row."""


class _Sealed(Struct, frozen=True):
    format: int
    checksum: str
    record: msgspec.Raw


def sealed(record: Record) -> bytes:
    body = msgspec.json.encode(record, order="deterministic")
    return msgspec.json.encode(_Sealed(FORMAT, digest(body), msgspec.Raw(body)))


def read_record(path: Path) -> Record | None:
    """None if it is missing or damaged."""
    try:
        found = msgspec.json.decode(path.read_bytes(), type=_Sealed)
        if digest(bytes(found.record)) != found.checksum:
            return None
        if found.format != FORMAT:
            raise UsageError(f"{path} is from a newer version of the grader. Fix: upgrade this one")
        return msgspec.json.decode(found.record, type=Record)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return None
