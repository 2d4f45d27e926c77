"""Follows the sheets of marks on disk, which people edit while a class is being graded."""

import os
from collections.abc import Sequence
from pathlib import Path

from grader.atomic import update
from grader.course.marks import MarksReader, has_marks, open_marks
from grader.course.sheets import MAX_BYTES, Sheet
from grader.course.store import MARKS, PRIVATE
from grader.course.students import Student
from grader.errors import UsageError


class MarkFiles:
    def __init__(
        self, folder: Path, others: Sequence[Path], students: Sequence[Student], rubric: dict[str, float]
    ) -> None:
        self._own, self._copy = folder / MARKS, folder / PRIVATE / "last-marks.csv"
        self._students, self._rubric = students, rubric
        self._contents: dict[Path, bytes | None] = {}
        self._sheets: dict[Path, Sheet | None] = dict.fromkeys([self._own, *others])
        self.reader = MarksReader(students, rubric)
        self.refresh()

    def refresh(self) -> list[Student]:
        """Reads what has been saved since, and returns the students whose marks it changes."""
        now = {path: _contents(path) for path in self._sheets}
        if now == self._contents:
            return []
        own = now[self._own]
        self._check_whole(own or b"")
        old, new = self.reader, MarksReader(self._students, self._rubric)
        for path, content in now.items():
            if path not in self._contents or content != self._contents[path]:
                self._sheets[path] = None if path == self._own and not path.exists() else open_marks(path)
            if sheet := self._sheets[path]:
                new.read(sheet)
        self._contents, self.reader = now, new
        if own:
            update(self._copy, own)
        return [
            student
            for student in self._students
            if (old.marks[student.id], old.rows[student.id]) != (new.marks[student.id], new.rows[student.id])
        ]

    def _check_whole(self, content: bytes) -> None:
        """Rows may be deleted, but a sheet that is gone or stops within a row is an accident."""
        last = _contents(self._copy) or b""
        if not last.startswith(content) or not last[len(content) :].strip(b"\r\n\0"):
            return
        if content.rstrip(b"\0").endswith((b"\r", b"\n")) or not self._had_marks():
            return
        state, fix = (
            ("is cut short", "end its last row with a line break")
            if content
            else ("is gone or empty", f"delete that copy, and {MARKS} if it is there")
        )
        raise UsageError(
            f"{self._own} {state}, and it held marks. Restore it from {self._copy}. If you meant that, {fix}."
        )

    def _had_marks(self) -> bool:
        try:
            return has_marks(open_marks(self._copy))
        except UsageError:
            return False


def _contents(path: Path) -> bytes | None:
    """None for a pipe too, which can be read only once."""
    if not path.is_file() or not os.access(path, os.R_OK):
        return None
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)
