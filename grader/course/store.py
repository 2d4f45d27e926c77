"""The results folder. `private/` keeps what was measured; all else is made from that and the marks."""

import fcntl
import secrets
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

import msgspec
from msgspec import Struct

from grader.atomic import write_atomically
from grader.errors import UsageError
from grader.report.files import read_result, write_result
from grader.result.model import Result

GRADES, INDEX, INPUTS, UPLOAD = EXPORTS = ("grades.csv", "index.html", "inputs.csv", "upload.csv")
MARKS = "marks.csv"
STUDENT_FILES = ("result.json", "report.html")


class Remembered(Struct, frozen=True):
    """Files given to earlier runs. Forgetting to name one again must not change a grade."""

    format: Literal[1] = 1
    marks: tuple[str, ...] = ()
    roster: str | None = None


class Store:
    """Holds the folder for one run. Each file appears whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._private = folder / "private"
        self._students = folder / "students"
        self._withdrawn = False

    def __enter__(self) -> Self:
        if self.folder.exists() and not self.folder.is_dir():
            raise UsageError(f"{self.folder} is a file. Give --out a folder.")
        if not (self._private / "lock").exists():
            for name in EXPORTS:
                if (self.folder / name).exists():
                    raise UsageError(f"{self.folder / name} would be overwritten. Give --out another folder.")
        self._private.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = (self._private / "lock").open("ab")
        try:
            fcntl.lockf(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            self._lock.close()
            raise UsageError(
                f"another `grader grade` is using {self.folder}. Wait for it, or give --out another folder."
            ) from None
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.close()

    def secret(self) -> int:
        """The seed of hidden groups, drawn once for the folder."""
        path = self._private / "secret-seed"
        if not path.exists():
            write_atomically(path, f"{secrets.randbits(63)}\n".encode())
        text = path.read_bytes().strip()
        if not (text.isdigit() and len(text) < 20 and int(text) < 2**63):
            raise UsageError(f"{path} must hold one whole number below 2^63. Delete it to draw a new one.")
        return int(text)

    def remembered(self) -> Remembered:
        path = self._private / "sheets.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=Remembered) if path.exists() else Remembered()
        except msgspec.DecodeError:
            raise UsageError(f"{path} is damaged. Delete it, and give --marks and --roster again.") from None

    def remember(self, sheets: Remembered) -> None:
        if sheets != self.remembered():
            write_atomically(self._private / "sheets.json", msgspec.json.encode(sheets))

    def measured(self, key: str) -> Result | None:
        return _read(self._path(key))

    def keep(self, key: str, result: Result) -> None:
        write_atomically(self._path(key), msgspec.json.encode(result))

    def forget(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self._private / "results" / f"{key}.json"

    def publish(self, student_id: str, result: Result | None) -> None:
        """Makes the student's folder hold this result, or nothing."""
        folder = self._students / student_id
        if result is None and not folder.is_dir():
            return
        if result and (folder / "report.html").exists() and _same(_read(folder / "result.json"), result):
            return
        self._withdraw_exports()
        for name in STUDENT_FILES:
            for path in (folder / name, *folder.glob(f".{name}.*")):
                path.unlink(missing_ok=True)
        if result:
            write_result(result, folder)
        else:
            with suppress(OSError):  # The instructor keeps something else there.
                folder.rmdir()

    def keep_only(self, student_ids: Collection[str]) -> int:
        """Takes down the reports of those who have left the class, and counts them."""
        published = (report.parent.name for report in self._students.glob("*/report.html"))
        gone = [name for name in published if name not in student_ids]
        for name in gone:
            self.publish(name, None)
        return len(gone)

    def export(self, contents: Mapping[str, bytes]) -> None:
        grades = self.folder / GRADES
        if grades.exists() and grades.read_bytes() != contents[GRADES]:
            self._withdraw_exports()
        for name, content in contents.items():
            write_atomically(self.folder / name, content)

    def _withdraw_exports(self) -> None:
        """Once a grade has changed they are out of date, and this run may not live to replace them."""
        if not self._withdrawn:
            for name in EXPORTS:
                (self.folder / name).unlink(missing_ok=True)
            self._withdrawn = True


def _read(path: Path) -> Result | None:
    """One that a power cut has damaged is made again."""
    try:
        return read_result(path)
    except (FileNotFoundError, UsageError):
        return None


def _same(stored: Result | None, result: Result) -> bool:
    return stored is not None and msgspec.json.encode(stored) == msgspec.json.encode(result)
