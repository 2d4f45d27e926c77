"""From what was measured and what the instructor marked to each student's grade."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from grader import __version__
from grader.course.jobs import Fault
from grader.course.marks import ABSENT, Awaited, Mark, apply_marks
from grader.course.sheets import as_text, figure, to_csv
from grader.course.students import Student
from grader.intake import Stray
from grader.report import wording
from grader.report.course import Status, Summary, summarize
from grader.result.model import Answer, GroupResult, Provenance, Result
from grader.spec.assignment import Assignment
from grader.spec.loader import name_for_students
from grader.spec.models import Group, Question, Spec

COLUMNS = ("student", "score", "max_score", "status", "checked_score")
FAILED = "The grader failed."
TEAMMATE = "Nothing was handed in under this name, but a Canvas group's work has only one member's."
LATE = "Handed in late."
ANSWER = "Answer: "
ANSWER_CHARACTERS = 2000


class Grade(Struct, frozen=True):
    result: Result | None
    summary: Summary
    awaited: list[Awaited]


def rubric_of(spec: Spec, without_gpu: bool) -> dict[str, float]:
    """The points of each group and question that counts."""
    groups = [group for group in spec.groups if not (without_gpu and group.needs_gpu)]
    lines: list[Group | Question] = [*groups, *spec.questions]
    return {line.name: float(line.points) for line in lines}


class Grading(Struct, frozen=True, dict=True):
    assignment: Assignment
    rubric: dict[str, float]
    marks: Mapping[str, Sequence[Mark]]
    absent_zero: bool

    def grade(self, student: Student, measured: Result | Fault | None) -> Grade:
        marks = list(self.marks.get(student.id, ()))
        scored = {mark.kind for mark in marks if mark.points is not None}
        notes = list(student.notes)
        if isinstance(measured, Result):
            notes += [found.message for found in measured.findings if found.kind == "missing-file"]
            result = self._marked(student, measured, marks)
            status: Status = "incomplete" if result.unchecked_points else "graded"
            awaited = list(_awaited(student, result)) if result.unchecked_points else []
        else:
            why, status = (FAILED, "error") if measured else (_absence(student), "absent")
            notes.append(f"The grader failed: {measured.message}" if measured else why)
            settled = self.absent_zero and not measured and not student.possible_team
            marks.insert(0, Mark("comment", "comment", None, why))
            result = self._marked(student, self._blank(why, settled), marks)
            if not result.unchecked_points and (scored or settled):
                status = "graded"
            else:
                # A fault wants another run, not a mark that would outlast the real result.
                awaited = [] if measured else [Awaited(student, "total", result.max_score, why)]
                return Grade(None, summarize(student.id, student.name, None, status, notes), awaited)
            awaited = []
        if student.entry and student.entry.late and not scored & {"late", "total"}:
            notes.append(LATE)
            awaited.append(Awaited(student, "late", None, LATE))
        return Grade(result, summarize(student.id, student.name, result, status, notes), awaited)

    @cached_property
    def _public_name(self) -> str:
        return name_for_students(self.assignment)

    def _marked(self, student: Student, result: Result, marks: Sequence[Mark]) -> Result:
        groups = tuple(group for group in result.groups if group.name in self.rubric)
        run = replace(result.run, assignment=self._public_name)
        result = replace(result, student=student.id, groups=groups, run=run)
        return apply_marks(result, marks, self.assignment.spec)

    def _blank(self, why: str, zero: bool) -> Result:
        """Stands in for a result, so that the instructor's marks have a report to appear in."""
        groups = tuple(
            GroupResult(name, unchecked="manual", note=why, mark=0.0 if zero else None)
            for name in self.rubric
        )
        run = Provenance(__version__, "", self.assignment.fingerprint, "", 0, "", ())
        return Result(title="", groups=groups, run=run)


def _absence(student: Student) -> str:
    return TEAMMATE if student.possible_team else ABSENT


def _awaited(student: Student, result: Result) -> Iterator[Awaited]:
    for group in result.groups:
        # Without a GPU these are open for the whole class, which is told once. With an old one, for a few.
        if group.unchecked_points and (group.unchecked != "gpu-only" or result.run.device):
            why = wording.why_unchecked(group)
            if group.answer and group.unchecked == "manual":
                why = answer_to_mark(group.answer)
            yield Awaited(student, group.name, group.points, why)


def answer_to_mark(answer: Answer) -> str:
    given = [answer.given or "", *(f"See {name}" for name in answer.documents)]
    text = "\n".join(filter(None, given))[:ANSWER_CHARACTERS] or "No answer."
    return f"{ANSWER}{text}" if answer.given else text


def grades_csv(summaries: Sequence[Summary], rubric: dict[str, float]) -> bytes:
    headings = [f"{name} (group)" if name in COLUMNS else as_text(name) for name in rubric]
    rows = [[*COLUMNS, *headings]]
    for summary in summaries:
        final = summary.score if summary.status == "graded" else None
        status = "incomplete" if summary.status == "absent" else summary.status
        scores = {group.name: group.score for group in summary.groups if not group.unchecked_points}
        rows.append(
            [
                *(as_text(summary.id), figure(final), figure(sum(rubric.values())), status),
                *(figure(summary.score), *(figure(scores.get(name)) for name in rubric)),
            ]
        )
    return to_csv(rows)


def inputs_csv(students: Sequence[Student], strays: Sequence[Stray]) -> bytes:
    """Accounts for everything in the download, and for everybody."""
    rows = []
    for student in students:
        parts = student.entry.parts if student.entry else ()
        names = [wording.visible(part.path[-1]) for part in parts] or [""]
        notes = " ".join(student.notes if parts else (_absence(student), *student.notes))
        rows += [(name, student.id, student.name, notes) for name in names]
    rows += [(stray.name, "", "", f"Not graded: {stray.reason}.") for stray in strays]
    cells = ([as_text(cell) for cell in row] for row in [("input", "student", "name", "note"), *rows])
    return to_csv(cells, encoding="utf-8-sig")
