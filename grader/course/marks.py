"""The instructor's marks, overrides, penalties and comments. They are kept apart from what was measured."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.atomic import write_atomically
from grader.cache import digest
from grader.course.sheets import Row, Sheet, as_text, encoded, figure, heading, read_sheet, read_text, to_csv
from grader.course.students import Index, Student, id_key, id_keys, name_keys
from grader.errors import UsageError
from grader.result.model import Adjustment, Result
from grader.result.scoring import score
from grader.spec.models import Spec
from grader.spec.problems import suggest

Kind = Literal["rubric", "total", "late", "penalty", "bonus", "comment"]

COLUMNS = {
    "student": ("student", "id", "student id"),
    "name": ("name",),
    "item": ("item", "group", "question"),
    "points": ("points", "score", "mark", "marks"),
    "out of": ("out of",),
    "comment": ("comment", "comments", "feedback"),
    "why": ("why",),
}
"""Each column with the headings that it may have. `name`, `out of` and `why` only help whoever marks."""
KINDS: dict[str, Kind] = {
    "total": "total",
    "override": "total",
    "late": "late",
    "penalty": "penalty",
    "bonus": "bonus",
    "comment": "comment",
    "": "comment",
}
ABSENT = "Nothing was handed in."


class Mark(Struct, frozen=True):
    kind: Kind
    item: str
    points: float | None
    comment: str = ""
    percent: str = ""


class MarkRow(Struct, frozen=True):
    key: str
    """Changes when a person edits the row, but not when a spreadsheet saves it again."""
    item: str
    why: str


class Awaited(Struct, frozen=True):
    """A row for the instructor to fill in."""

    student: Student
    item: str
    out_of: float | None
    why: str


class MarksReader:
    def __init__(self, students: Sequence[Student], rubric: dict[str, float]) -> None:
        """`rubric` has the points of each group and question that counts."""
        self.marks: dict[str, list[Mark]] = defaultdict(list)
        self.rows: dict[str, list[MarkRow]] = defaultdict(list)
        self.notices: list[str] = []
        self._rubric = rubric
        self._ids = {student.id: student for student in students}
        self._by_id = Index(students, id_keys)
        self._by_name = Index(students, lambda student: name_keys(student.name))
        self._places: dict[tuple[str, Mark], str] = {}

    def read(self, sheet: Sheet) -> None:
        columns = {name: sheet.column(*headings) for name, headings in COLUMNS.items()}
        self._check_other_columns(sheet, set(columns.values()))
        for row in sheet.rows:
            cells = {name: row.get(column) for name, column in columns.items()}
            if cells["points"] or cells["comment"]:
                student = self._student(sheet, row, cells["student"])
                if cells["why"] == ABSENT and student.entry:
                    problem = f"{student.id} has handed in work since. Delete this row, or empty its 'why'."
                    raise sheet.error(row, problem)
                self._add(sheet, row, student, self._mark(sheet, row, cells), cells)

    def _check_other_columns(self, sheet: Sheet, known: set[int | None]) -> None:
        meaningful = [*COLUMNS, *filter(None, KINDS), *map(heading, self._rubric)]
        for column, title in enumerate(sheet.header):
            if column not in known and any(row.get(column) for row in sheet.rows):
                if difflib.get_close_matches(heading(title), meaningful, cutoff=0.7):
                    raise UsageError(
                        f"{sheet.path}: the column {title!r} would not be read. "
                        "Give each mark a row of its own, with the columns student, item, points and comment."
                    )
                self.notices.append(f"The column {title!r} of {sheet.path.name} is not read.")

    def _student(self, sheet: Sheet, row: Row, text: str) -> Student:
        if text in self._ids:
            return self._ids[text]
        found = self._by_id.find([id_key(text)]) or self._by_name.find(name_keys(text))
        if len(found) > 1:
            raise sheet.error(row, f"{text!r} could be {found[0].id} or {found[1].id}. Write one of those.")
        if not found:
            close = difflib.get_close_matches(text, self._ids, 1)
            fix = f"Did you mean {close[0]}?" if close else "Use the ids of grades.csv."
            raise sheet.error(row, f"there is no student {text!r} in the download or on the roster. {fix}")
        return found[0]

    def _mark(self, sheet: Sheet, row: Row, cells: dict[str, str]) -> Mark:
        kind, item = self._item(sheet, row, cells["item"])
        text, comment = cells["points"], cells["comment"].replace("\r\n", "\n")
        if not text:
            return Mark(kind, item, None, comment)
        if kind == "comment":
            raise sheet.error(
                row, "points need an item: a line of the rubric, total, late, penalty or bonus."
            )
        full = self._rubric[item] if kind == "rubric" else sum(self._rubric.values())
        number = sheet.number(row, text.removesuffix("%"))
        number = abs(number) if kind in ("late", "penalty") else number
        points = round(number * full / 100 if text.endswith("%") else number, 4)
        if not 0 <= points <= full:
            raise sheet.error(row, f"{text} is not between 0 and the {figure(full)} points that there are.")
        return Mark(kind, item, points, comment, f"{figure(number)}%" if text.endswith("%") else "")

    def _item(self, sheet: Sheet, row: Row, text: str) -> tuple[Kind, str]:
        named = [name for name in self._rubric if text in (name, as_text(name))]
        named = named or [name for name in self._rubric if text and heading(name) == heading(text)]
        if len(named) == 1:
            return "rubric", named[0]
        if heading(text) not in KINDS:
            names = [*self._rubric, *filter(None, KINDS)]
            raise sheet.error(row, f"there is no item {text!r}. {suggest(text, names)}")
        return KINDS[heading(text)], KINDS[heading(text)]

    def _add(self, sheet: Sheet, row: Row, student: Student, mark: Mark, cells: dict[str, str]) -> None:
        marks = self.marks[student.id]
        if mark in marks:  # The same row in two sheets must not count twice.
            return
        for earlier in marks:
            if problem := _conflict(earlier, mark):
                place = self._places[student.id, earlier]
                raise sheet.error(row, f"{student.id} has {problem}, here and at {place}. Keep one of them.")
        marks.append(mark)
        texts = (id_key(cells["student"]), heading(mark.comment), heading(cells["why"]))
        key = digest(mark.item, mark.percent or mark.points, texts)
        self.rows[student.id].append(MarkRow(key, mark.item, cells["why"]))
        self._places[student.id, mark] = f"{sheet.path}:{row.line}"


def _conflict(first: Mark, second: Mark) -> str | None:
    kinds = {first.kind, second.kind}
    if first.points is None or second.points is None:
        return None
    if "total" in kinds and kinds & {"late", "penalty", "bonus"}:
        return "both a final total and a change to the total"
    if first.item == second.item and kinds in ({"rubric"}, {"total"}, {"late"}):
        return f"two marks for {first.item}"
    return None


def open_marks(path: Path) -> Sheet:
    def is_header(headings: set[str]) -> bool:
        has = {name for name, spellings in COLUMNS.items() if headings.intersection(spellings)}
        return "student" in has and bool(has & {"item", "points", "comment"})

    if sheet := read_sheet(path, is_header):
        return sheet
    raise UsageError(f"{path} has no header. Its first row must be: student,item,points,comment")


def has_marks(sheet: Sheet) -> bool:
    columns = sheet.columns(*COLUMNS["points"], *COLUMNS["comment"])
    return any(row.get(column) for row in sheet.rows for column in columns)


def apply_marks(result: Result, marks: Sequence[Mark], spec: Spec) -> Result:
    """Scores the result. A final total also settles whatever is still unchecked."""
    total = next((mark for mark in marks if mark.kind == "total" and mark.points is not None), None)
    groups = []
    for group in result.groups:
        own = [mark for mark in marks if mark.kind == "rubric" and mark.item == group.name]
        points = next((mark.points for mark in own if mark.points is not None), group.mark)
        groups.append(replace(group, mark=points, comment=" ".join(it.comment for it in own if it.comment)))
    result = score(replace(result, groups=tuple(groups)), spec)
    changes = tuple(_adjustment(mark, result) for mark in marks if mark.kind != "rubric")
    result = score(replace(result, adjustments=changes), spec)
    return replace(result, unchecked_points=0.0) if total else result


def _adjustment(mark: Mark, result: Result) -> Adjustment:
    if mark.points is None:
        return Adjustment(mark.comment)
    share = f", {mark.percent} of {figure(result.max_score)}" if mark.percent else ""
    reason, points = {
        "total": (f"The total is set to {figure(mark.points)}", round(mark.points - result.score, 4)),
        "late": ("Late penalty", -mark.points),
        "penalty": ("Penalty", -mark.points),
        "bonus": ("Bonus", mark.points),
    }[mark.kind]
    return Adjustment(f"{reason}{share}. {mark.comment}".strip(), points)


def add_awaited(path: Path, awaited: Iterable[Awaited]) -> None:
    """Adds an empty row for each that has none. What the instructor wrote stays as it is."""
    text = read_text(path)[0] if path.exists() else ""
    sheet = open_marks(path) if text else Sheet(path, list(COLUMNS), [])
    columns = {name: sheet.column(*headings) for name, headings in COLUMNS.items()}
    listed = {(id_key(row.get(columns["student"])), heading(row.get(columns["item"]))) for row in sheet.rows}
    rows = []
    for wanted in awaited:
        student = wanted.student
        if (id_key(student.id), heading(wanted.item)) not in listed and columns["item"] is not None:
            cells = (student.id, student.name, wanted.item, "", figure(wanted.out_of), "", wanted.why)
            by_column = dict(zip(columns.values(), map(as_text, cells), strict=True))
            rows.append([by_column.get(column, "") for column in range(len(sheet.header))])
    if not text:
        write_atomically(path, to_csv([sheet.header, *rows], encoding=sheet.encoding))
    elif rows:
        added = "\r\n" * (text[-1] not in "\r\n") + to_csv(rows, sheet.separator).decode()
        write_atomically(path.resolve(), encoded(text + added, sheet.encoding))
