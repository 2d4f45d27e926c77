"""The results folder. `private/` keeps what was measured; all else is made from that and the marks."""

import fcntl
import os
import re
import secrets
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import msgspec
from msgspec.structs import replace

from grader.atomic import update, write_atomically
from grader.course.adoption import adopt
from grader.course.identity import Identity, is_edit_of
from grader.course.measured import MeasuredResults
from grader.course.own_files import UNKNOWN, OwnFiles
from grader.course.record import Record, Remembered, read_record, sealed
from grader.errors import UsageError
from grader.intake.names import is_hidden
from grader.report.files import REPORT, RESULT, result_json
from grader.report.terminal import inert
from grader.report.wording import counted
from grader.result.model import Result

GRADES, INDEX, INPUTS, UPLOAD = EXPORTS = ("grades.csv", "index.html", "inputs.csv", "upload.csv")
MARKS = "marks.csv"
PRIVATE, STUDENTS = "private", "students"
LOCK, RECORD, SEED, SHEETS, ATTIC = "lock", "record.json", "secret-seed", "sheets.json", "replaced"


class Store:
    """Holds the folder for one run of one assignment. Each file appears whole or not at all."""

    def __init__(self, folder: Path, assignment: Identity, is_same: bool, say: Callable[[str], None]) -> None:
        """`is_same` is the instructor's word that this is the assignment which the folder was made for."""
        self.folder = folder
        self._assignment, self._is_same, self._say = assignment, is_same, say
        self._private = folder / PRIVATE
        self.measured = MeasuredResults(self._private / "results")
        self._reserved: list[str] = []
        self._changing = self._withdrawn = False

    def __enter__(self) -> Self:
        is_new = not any((self._private / name).is_file() for name in (LOCK, RECORD))
        if is_new:
            self._check_unused()
        self._private.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as stack:
            lock = stack.enter_context((self._private / LOCK).open("ab"))
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise UsageError(
                    f"another `grader grade` is using {self.folder}. "
                    "Wait for it, or give --out another folder."
                ) from None
            self._close_to_others()
            self.record = read_record(self._private / RECORD) or self._adopt(is_new)
            self._check_assignment()
            self._files = OwnFiles(self.folder, self.record.files, self._private / ATTIC)
            self._save(self._files.checksums)
            self._lock = stack.pop_all()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        # A full disk must not hide the first error. The record saved before the first change then stands.
        with self._lock, suppress(*([OSError] if error else [])):
            if names := self._files.set_aside:
                self._say(
                    inert(
                        f"moved {counted(len(names), 'edited or damaged file')} to "
                        f"{self._private / ATTIC}: {', '.join(names[:5])}"
                    )
                )
            self._save(self._files.checksums)

    def _check_unused(self) -> None:
        """It may hold marks and another section's seed already, and files that no run would touch."""
        if self.folder.exists() and not self.folder.is_dir():
            raise UsageError(f"{self.folder} is a file. Give --out a folder.")
        for name in EXPORTS:
            if os.path.lexists(self.folder / name):
                raise UsageError(
                    f"{self.folder / name} would be overwritten, and there is no {self._private} to show "
                    "that the grader made it. Restore that folder, or give --out another one."
                )
        for path, allowed in ((self.folder / STUDENTS, set()), (self._private, {SEED})):
            if path.exists() and (
                not path.is_dir() or {it.name for it in path.iterdir() if not is_hidden(it.name)} - allowed
            ):
                raise UsageError(
                    f"the grader would write into {path}, which it did not make. Give --out another folder."
                )

    def _close_to_others(self) -> None:
        """A copy, an archive or a checkout opens it."""
        if self._private.stat().st_mode & 0o077:
            with suppress(OSError):
                self._private.chmod(0o700)
        if self._private.stat().st_mode & 0o077:
            self._say(f"{self._private} cannot be closed to other users, and it holds the secret seed")

    def _adopt(self, is_new: bool) -> Record:
        if (self._private / RECORD).exists():
            self._say(f"{self._private / RECORD} is damaged, and is made again from the reports")
        return Record() if is_new else adopt(self.folder, EXPORTS)

    def _check_assignment(self) -> None:
        old, new = self.record.assignment, self._assignment
        if old and not self._is_same and not is_edit_of(old, new):
            raise UsageError(
                inert(
                    f"{self.folder} holds the grades and marks of another assignment, {old.title!r} "
                    f"({old.name}). Give --out another folder for {new.title!r} ({new.name}), or "
                    "--same-assignment if it is that one after an edit."
                )
            )

    def _save(self, files: dict[str, str]) -> None:
        update(self._private / RECORD, sealed(replace(self.record, files=files)))

    def secret(self) -> int:
        """The seed of hidden groups: drawn once for the folder, unless the instructor copies in another."""
        path, recorded = self._private / SEED, self.record.secret
        # A file that was cut has lost its line end.
        whole = re.fullmatch(rb" *(\d{1,19})\s*\n", path.read_bytes()) if path.exists() else None
        if whole and (secret := int(whole[1])) < 2**63:
            if recorded not in (None, secret):
                self._say(f"{path} holds another seed than before, so the hidden cases change")
        else:
            if recorded is not None:
                self._say(f"{path} was missing or damaged, and is restored")
            elif path.exists():
                raise UsageError(
                    f"{path} must hold one line, with a whole number below 2^63. Delete it to draw a new one."
                )
            elif self.record.assignment:
                self._say(f"{path} is gone, so the hidden cases change")
            secret = secrets.randbits(63) if recorded is None else recorded
            write_atomically(path, f"{secret}\n".encode())
        self.record.secret = secret
        return secret

    def remembered(self) -> Remembered:
        path, recorded = self._private / SHEETS, self.record.sheets
        if not path.exists():
            return recorded or Remembered()
        found = recorded
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            found = msgspec.json.decode(path.read_bytes(), type=Remembered)
        if found is None or recorded not in (None, found):
            raise UsageError(f"{path} is damaged. Delete it, and give --marks and --roster again.")
        return found

    def remember(self, sheets: Remembered) -> None:
        update(self._private / SHEETS, msgspec.json.encode(sheets))
        if sheets != self.record.sheets:
            self.record.sheets = sheets
            self._save(self._files.checksums)

    def reserve(self, present: Iterable[str], absent: Iterable[str], with_upload: bool) -> None:
        """Refuses before the wait if a file of somebody else's is in the way of these students' results."""
        needed = [name for name in EXPORTS if with_upload or name != UPLOAD]
        needed += (name for student_id in present for name in _student_files(student_id))
        self._files.check_writable(needed)
        possible = (name for student_id in absent for name in _student_files(student_id))
        self._reserved = [*needed, *(name for name in possible if not self._files.is_foreign(name))]

    def publish(self, student_id: str, result: Result | None) -> None:
        """Makes the student's folder hold this result, or nothing."""
        files, (report, data) = self._files, _student_files(student_id)
        if result is None:
            if files.checksums.keys().isdisjoint((report, data)):
                return
        elif self._is_published(report, data, result):
            return
        else:
            # A new result has 1 where a stored one has 1.0, and both must give the same files.
            result = msgspec.json.decode(msgspec.json.encode(result), type=Result)
            if self._is_published(report, data, result):
                return
        self._withdraw_exports()
        self._begin_changes()
        files.remove(data)
        files.remove(report)
        if result:
            from grader.report.student import render

            files.write(report, render(result).encode())
            files.write(data, result_json(result))
        else:
            with suppress(OSError):  # The instructor keeps something else there.
                (self.folder / report).parent.rmdir()

    def _is_published(self, report: str, data: str, result: Result) -> bool:
        return self._files.holds(data, result_json(result)) and self._files.is_intact(report)

    def keep_only(self, student_ids: Collection[str]) -> int:
        """Takes down the reports of those who have left the class, and counts them."""
        published = {name.split("/")[1] for name in self._files.checksums if name not in EXPORTS}
        gone = published.difference(student_ids)
        for student_id in gone:
            self.publish(student_id, None)
        return len(gone)

    def export(self, contents: Mapping[str, bytes]) -> None:
        files = self._files
        self.record.assignment = self._assignment
        if not files.holds(GRADES, contents[GRADES]):
            self._withdraw_exports()
        if UPLOAD not in contents and not files.is_intact(UPLOAD):
            files.remove(UPLOAD)
        for name, content in contents.items():
            if not files.holds(name, content):
                self._begin_changes()
                files.write(name, content)

    def _begin_changes(self) -> None:
        """Should the run be killed, the next one must know which files it may have made."""
        if not self._changing:
            self.record.assignment = self._assignment
            self._save(dict.fromkeys([*self._files.checksums, *self._reserved], UNKNOWN))
            self._changing = True

    def _withdraw_exports(self) -> None:
        """Once a grade has changed they are out of date, and this run may not live to replace them."""
        if not self._withdrawn:
            for name in EXPORTS:
                self._files.remove(name)
            self._withdrawn = True


def _student_files(student_id: str) -> tuple[str, str]:
    return f"{STUDENTS}/{student_id}/{REPORT}", f"{STUDENTS}/{student_id}/{RESULT}"
