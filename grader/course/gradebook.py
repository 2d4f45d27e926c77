"""Fills in the instructor's own Canvas, Moodle or Blackboard sheet."""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from grader.course import roster
from grader.course.roster import Platform
from grader.course.sheets import Row, Sheet, as_text, figure, heading, read_sheet, to_csv
from grader.course.students import Student
from grader.errors import UsageError
from grader.report.course import Summary
from grader.report.wording import counted

CANVAS_ASSIGNMENT = re.compile(r"(.*?)\s*\((\d+)\)")
CANVAS_POINTS = "points possible"
CANVAS_EXCUSED = "ex"
BLACKBOARD_COLUMN = re.compile(r"(.*?)\s*\[Total Pts: ([\d.,]+) ([^\]]*)\]\s*\|\s*(\d+)", re.IGNORECASE)
SEPARATORS: dict[Platform, str] = {"canvas": ",;", "moodle": ",", "blackboard": ",\t"}
"""Those that each platform imports."""
IDENTITY = {
    "canvas": (
        *("student", "lastname", "firstname", "id", "sis user id", "sis login id"),
        *("integration id", "root account", "section"),
    ),
    "blackboard": ("last name", "first name", "username", "student id"),
}
"""In the order that the platform asks for."""
STUDENTS_TEXT = (*roster.NAMES, *roster.FIRST_NAMES, *roster.LAST_NAMES, "group", "online text")


class Filled(Struct, frozen=True):
    content: bytes
    outcome: str
    notices: list[str]


class Gradebook:
    """Whatever is wrong with the sheet is said when it is opened, before any grading."""

    def __init__(self, path: Path, column: str | None, title: str, students: list[Student]) -> None:
        sheet = read_sheet(path, lambda headings: roster.platform_of(headings) is not None)
        platform = roster.platform_of(sheet.headings) if sheet else None
        if not sheet or not platform:
            raise UsageError(
                f"{path} is not a gradebook as downloaded in English. Canvas's has the columns Student, "
                "ID and Section; Moodle's Identifier and Grade; Blackboard's Username and '[Total Pts: ...]'."
            )
        self._sheet, self._platform = sheet, platform
        self._column = _grade_column(sheet, platform, column, title)
        self._people = roster.people_in(sheet, platform)
        self._matches = roster.match(sheet, platform, self._people, students)
        if not self._matches.students:
            raise UsageError(
                f"nobody in {path} is among the submissions, which have ids like {students[0].id}. Download "
                "the sheet of this course and assignment, or give a --roster that has both kinds of id."
            )
        self._maximums = _maximums(sheet, platform, self._column, self._people)

    def fill(self, summaries: Mapping[str, Summary]) -> Filled:
        """Only finished grades go in."""
        sheet, rows, filled = self._sheet, {}, set()
        students_text = set(sheet.columns(*STUDENTS_TEXT))
        kept: dict[str, list[str]] = {}
        for row in sheet.rows:
            cells = [as_text(cell) if at in students_text else cell for at, cell in enumerate(row.cells)]
            student = self._matches.students.get(row.line)
            if student and (summary := summaries[student.id]).status == "graded":
                if reason := self._refusal(row, summary, is_absent=student.entry is None):
                    kept.setdefault(reason, []).append(student.id)
                else:
                    cells[self._column] = self._scaled(row, summary)
                    filled.add(row.line)
            rows[row.line] = cells
        in_sheet = {student.id for student in self._matches.students.values()}
        kept["they have no row in it"] = [
            it.id for it in summaries.values() if it.status == "graded" and it.id not in in_sheet
        ]
        notices = [f"Not in the upload, as {why}: {', '.join(ids)}" for why, ids in kept.items() if ids]
        if by_name := self._matches.by_name:
            notices.append(f"Found in the gradebook by name alone: {', '.join(it.id for it in by_name)}")
        outcome = (
            f"{self._platform.title()}, column {sheet.header[self._column].strip()!r}: "
            f"{len(filled)} of {counted(len(self._people), 'row')} filled in"
        )
        if len(points := {maximum for maximum, _ in self._maximums.values()}) == 1:
            outcome += f", out of {figure(points.pop())}"
        separator = sheet.separator if sheet.separator in SEPARATORS[self._platform] else ","
        as_it_came = self._platform == "blackboard" or sheet.encoding in ("ascii", "utf-8")
        encoding = sheet.encoding if as_it_came else "utf-8-sig"
        return Filled(to_csv(self._upload(rows, filled), separator, encoding), outcome, notices)

    def _upload(self, rows: dict[int, list[str]], filled: set[int]) -> list[list[str]]:
        """A cell that was only copied, even an empty one, would undo what was entered since the download."""
        sheet = self._sheet
        # Moodle's worksheet is of one assignment, and Moodle passes over what has changed since.
        if self._platform == "moodle":
            return [sheet.header, *rows.values()]
        columns = [*sheet.columns(*IDENTITY[self._platform]), self._column]
        lines = sorted(filled | {_points_row(sheet).line} if self._platform == "canvas" else filled)
        return [[cells[at] for at in columns] for cells in (sheet.header, *map(rows.__getitem__, lines))]

    def _refusal(self, row: Row, summary: Summary, is_absent: bool) -> str | None:
        if is_absent and not summary.score:
            if re.search("[1-9]", row.get(self._column)):
                return "their absent zero would replace a grade that it has"
            if heading(row.get(self._sheet.column("status"))).startswith("submitted"):
                return "it says that they submitted work, which this download lacks"
        if not summary.max_score:
            return "the assignment has no points to scale"
        if self._platform == "canvas" and row.get(self._column).casefold() == CANVAS_EXCUSED:
            return "they are excused in Canvas"
        if (
            self._platform == "moodle"
            and heading(row.get(self._sheet.column("grade can be changed"))) == "no"
        ):
            return "their grade is locked in Moodle"
        if self._platform == "moodle" and (summary.score or 0) > summary.max_score:
            return "Moodle takes no grade above the maximum"
        return None

    def _scaled(self, row: Row, summary: Summary) -> str:
        assert summary.score is not None
        maximum, decimal_mark = self._maximums[row.line]
        return figure(round(summary.score * maximum / summary.max_score, 2)).replace(".", decimal_mark)


def _grade_column(sheet: Sheet, platform: Platform, wanted: str | None, title: str) -> int:
    if platform == "moodle":
        column = sheet.column("grade")
        assert column is not None
        return column
    pattern = CANVAS_ASSIGNMENT if platform == "canvas" else BLACKBOARD_COLUMN
    found = {at: it for at, cell in enumerate(sheet.header) if (it := pattern.fullmatch(cell.strip()))}
    if not found:
        raise UsageError(
            f"{sheet.path} has no assignment's column. Create the assignment in {platform.title()}, "
            "and download the sheet again."
        )
    if wanted is None and len(found) == 1:
        return next(iter(found))
    name = heading(wanted or title)
    chosen = [at for at, it in found.items() if name in (heading(it[0]), heading(it[1]), it.groups()[-1])]
    if len(chosen) != 1:
        choices = "".join(f"\n  {sheet.header[at].strip()}" for at in chosen or found)
        raise UsageError(f"say which column of {sheet.path} to fill in, with --column TITLE:{choices}")
    return chosen[0]


def _points_row(sheet: Sheet) -> Row:
    for row in sheet.rows:
        if CANVAS_POINTS in map(heading, row.cells):
            return row
    raise UsageError(f"{sheet.path} has no row 'Points Possible' to scale to. Export it again.")


def _maximums(
    sheet: Sheet, platform: Platform, column: int, people: list[roster.Listed]
) -> dict[int, tuple[float, str]]:
    """For each student's line, the points that the grade is out of, and the sheet's decimal mark."""

    def maximum(row: Row, text: str) -> tuple[float, str]:
        if (points := sheet.number(row, text) if text else 0) <= 0:
            problem = f"{sheet.header[column]!r} is not graded in points, so there is nothing to scale to."
            raise sheet.error(row, f"{problem} Give it points in {platform.title()}, and download it again.")
        return points, "," if "," in text else "."

    if platform == "moodle":
        stated = sheet.column("maximum grade")
        return {person.row.line: maximum(person.row, person.row.get(stated)) for person in people}
    if platform == "blackboard":
        parts = BLACKBOARD_COLUMN.fullmatch(sheet.header[column].strip())
        common = maximum(Row(1, []), parts[2] if parts and heading(parts[3]) == "score" else "")
    else:
        points = _points_row(sheet)
        common = maximum(points, points.get(column))
    return {person.row.line: common for person in people}
