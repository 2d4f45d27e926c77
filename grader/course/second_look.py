"""Finds marks that were given for other work than the student's present one."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from grader.course.grades import ANSWER, answer_to_mark
from grader.course.jobs import Fault
from grader.course.marks import MarkRow
from grader.course.record import GivenMark, Record
from grader.course.sheets import heading
from grader.course.students import Student
from grader.intake import safe_id
from grader.result.model import Result


class SecondLook:
    """Keeps the record's `marks` and `work` up to date."""

    def __init__(self, record: Record, students: Sequence[Student]) -> None:
        self._record, self._students = record, students
        self._first = {(given.student, given.item): key for key, given in record.marks.items()}
        self._rows: Mapping[str, Sequence[MarkRow]] = {}

    def take(self, rows: Mapping[str, Sequence[MarkRow]]) -> None:
        """A new row is for the work that was last reported on, which is what its marker could see."""
        record, marks = self._record, {}
        for student in self._students:
            for row in rows.get(student.id, ()):
                known = record.marks.get(row.key)
                work = known.work if known else self._last_work(student)
                marks[row.key] = GivenMark(student.id, row.item, work)
        self._rows, record.marks = rows, marks

    def _last_work(self, student: Student) -> str | None:
        # One who was absent had an id from the roster.
        work = self._record.work
        absent = any(work.get(safe_id(other)) == "" for other in student.other_ids)
        return work.get(student.id, "" if absent else None)

    def outdated(self, student: Student, measured: Result | Fault | None) -> list[str]:
        """The items of the student's marks that need a second look."""
        if isinstance(measured, Fault):
            return []
        marks, items = self._record.marks, []
        work = self._record.work[student.id] = measured.run.source_hash if measured else ""
        for row in self._rows.get(student.id, ()):
            if marks[row.key].work is None:
                marks[row.key] = replace(marks[row.key], work=work)
            if measured and (marks[row.key].work != work or _quotes_other_answer(row, measured)):
                items.append(row.item)
        return list(dict.fromkeys(items))

    def dropped(self) -> list[str]:
        """The marks of the last run that no row gives any more."""
        marks = self._record.marks
        now = {(given.student, given.item) for given in marks.values()}
        return [
            f"{student} ({item})"
            for (student, item), key in self._first.items()
            if key not in marks and (student, item) not in now
        ]


def _quotes_other_answer(row: MarkRow, result: Result) -> bool:
    """The row may have waited, empty, since before the student handed in again."""
    answers = (group.answer for group in result.groups if group.name == row.item and group.answer)
    return row.why.startswith(ANSWER) and any(
        heading(answer_to_mark(it)) != heading(row.why) for it in answers
    )
