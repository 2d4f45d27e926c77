"""One run of `grader grade`."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader import __version__
from grader.course import roster
from grader.course.gradebook import Gradebook
from grader.course.grades import Grading, grades_csv, inputs_csv, rubric_of
from grader.course.identity import identity_of
from grader.course.jobs import Fault, Setup
from grader.course.mark_files import MarkFiles
from grader.course.marks import Awaited, add_awaited
from grader.course.measuring import Measuring
from grader.course.pools import Cluster, Local, Pool
from grader.course.record import Remembered
from grader.course.second_look import SecondLook
from grader.course.store import EXPORTS, GRADES, INDEX, INPUTS, MARKS, PRIVATE, STUDENTS, UPLOAD, Store
from grader.course.students import Student, students_of
from grader.course.teams import note_possible_teams
from grader.errors import ExitStatus, UsageError
from grader.intake import Download, read_class
from grader.judge.options import Options
from grader.report.course import Summary, render_index
from grader.report.wording import counted
from grader.result.model import Result
from grader.spec.assignment import Assignment

STRAYS_NAMED = 5


class Request(Struct, frozen=True, kw_only=True):
    assignment: Assignment
    submissions: Path
    out: Path
    options: Options = Options()
    jobs: int | None = None
    scheduler: str | None = None
    roster: Path | None = None
    marks: Sequence[Path] = ()
    gradebook: Path | None = None
    column: str | None = None
    without_gpu_groups: bool = False
    absent_zero: bool = False
    regrade: Sequence[str] = ()
    same_assignment: bool = False


class Outcome(Struct, frozen=True):
    summaries: list[Summary]
    graded: int
    reused: int
    to_mark: int
    notices: list[str]
    upload: str
    """What was done with the gradebook, if there is one."""
    status: ExitStatus


def grade_class(request: Request, say: Callable[[str], None]) -> Outcome:
    _check_paths(request)
    download = read_class(request.submissions)
    if not download.entries:
        example = f" ({download.strays[0].name} is {download.strays[0].reason})" if download.strays else ""
        raise UsageError(f"there are no submissions in {request.submissions}{example}")
    with Store(request.out, identity_of(request.assignment), request.same_assignment, say) as store:
        return _Run(request, download, store, say).complete()


def _check_paths(request: Request) -> None:
    out = request.out.resolve()
    if out.is_relative_to(request.submissions.resolve()):
        raise UsageError(
            f"{request.out} would be taken for a student. Give --out a folder outside the class's."
        )
    if any(request.submissions.resolve().is_relative_to(out / name) for name in (PRIVATE, STUDENTS)):
        raise UsageError(
            f"the results would be written into {request.submissions}. Give --out another folder."
        )
    for path in filter(None, (request.roster, request.gradebook, *request.marks)):
        if path.resolve() in (out / name for name in EXPORTS):
            raise UsageError(f"{path} is written anew by each run. Give a copy that lies somewhere else.")
    if request.column and not request.gradebook:
        raise UsageError("--column names a column of the sheet that --gradebook gives. Give that too.")


class _Graded(Struct, frozen=True):
    """What is kept of a student once their report is written."""

    summary: Summary
    awaited: list[Awaited]
    backends: tuple[str, ...] | None
    status: ExitStatus
    needs_second_look: bool


class _Run:
    def __init__(
        self, request: Request, download: Download, store: Store, say: Callable[[str], None]
    ) -> None:
        """Reads every file of the instructor's, so that a mistake in one shows before the wait."""
        self._request, self._download, self._store, self._say = request, download, store, say
        spec = request.assignment.spec
        sheets = self._sheets()
        self._students = students_of(download)
        if sheets.roster:
            self._students = roster.enrol(self._students, roster.read_roster(Path(sheets.roster)))
            if download.platform == "canvas":
                self._students = note_possible_teams(self._students)
        for name in set(request.regrade) - {student.id for student in self._students}:
            raise UsageError(f"--regrade {name}: there is no such student. Use the ids of grades.csv.")
        self._rubric = rubric_of(spec, request.without_gpu_groups)
        self._marks = MarkFiles(request.out, [*map(Path, sheets.marks)], self._students, self._rubric)
        self._second_look = SecondLook(store.record, self._students)
        self._graded: dict[str, _Graded] = {}
        self._notices: list[str] = []
        book = request.gradebook
        self._gradebook = Gradebook(book, request.column, spec.title, self._students) if book else None
        present = [student.id for student in self._students if student.entry]
        store.reserve(present, [student.id for student in self._students if not student.entry], bool(book))
        store.remember(sheets)

    def _sheets(self) -> Remembered:
        request, earlier = self._request, self._store.remembered()
        marks = tuple(str(path.absolute()) for path in request.marks)
        listed = str(request.roster.absolute()) if request.roster else None
        kept = [("--marks", path) for path in earlier.marks if not marks]
        kept += [("--roster", earlier.roster)] if earlier.roster and not listed else []
        for option, path in kept:
            if not Path(path).exists():
                raise UsageError(
                    f"an earlier run had {option} {path}, which is gone. "
                    f"Give its new place, or {option} {os.devnull} to do without."
                )
            self._say(f"using {option} {path}, as before")
        return Remembered(
            marks=tuple(path for path in marks or earlier.marks if path != os.devnull),
            roster=None if listed == os.devnull else listed or earlier.roster,
        )

    def complete(self) -> Outcome:
        request, store = self._request, self._store
        options = replace(request.options, secret=store.secret())
        setup = Setup(os.urandom(8).hex(), __version__, request.assignment, options)
        with closing(Measuring(setup, store, lambda: self._pool(setup), self._say)) as measuring:
            self._grade(measuring, self._students, request.regrade)
            counts = (measuring.graded, measuring.reused)
            while remarked := self._marks.refresh():
                self._grade(measuring, remarked, ())
        graded = [self._graded[student.id] for student in self._students]
        awaited = sorted(
            (row for it in graded for row in it.awaited), key=lambda it: (it.item, it.student.id)
        )
        backends = Counter(it.backends for it in graded if it.backends is not None)
        self._notices += [*self._mark_notices(graded), *measuring.notices, *self._class_notices(backends)]
        self._notices += self._unproven([it.summary for it in graded if it.backends is not None])
        if gone := store.keep_only(self._graded):
            self._notices.append(f"Took down the reports of {counted(gone, 'student')} not in this download.")
        add_awaited(request.out / MARKS, awaited)
        upload = self._export({it.summary.id: it.summary for it in graded})
        statuses = {it.status for it in graded}
        status = ExitStatus.USAGE if ExitStatus.USAGE in statuses else max(statuses)
        return Outcome([it.summary for it in graded], *counts, len(awaited), self._notices, upload, status)

    def _grade(self, measuring: Measuring, students: Sequence[Student], again: Collection[str]) -> None:
        request, reader = self._request, self._marks.reader
        grading = Grading(request.assignment, self._rubric, reader.marks, request.absent_zero)
        self._second_look.take(reader.rows)
        with closing(measuring.results(students, again)) as results:
            for student, measured in results:
                outdated = self._second_look.outdated(student, measured)
                notes = [f"Marked before they handed in this work: {', '.join(outdated)}."] * bool(outdated)
                grade = grading.grade(replace(student, notes=(*student.notes, *notes)), measured)
                self._store.publish(student.id, grade.result)
                fault = measured if isinstance(measured, Fault) and grade.summary.status == "error" else None
                self._graded[student.id] = _Graded(
                    grade.summary,
                    grade.awaited,
                    measured.run.backends if isinstance(measured, Result) else None,
                    fault.status if fault else ExitStatus.PASSED,
                    bool(outdated),
                )

    def _mark_notices(self, graded: Sequence[_Graded]) -> list[str]:
        notices = list(self._marks.reader.notices)
        if ids := [it.summary.id for it in graded if it.needs_second_look]:
            notices.append(
                "These have handed in other work since they were marked. The marks still count: change each, "
                f"or write 'checked' as its why. Take a second look at {', '.join(ids)}"
            )
        if dropped := self._second_look.dropped():
            notices.append(f"Marks that the last run had, and that no sheet has now: {', '.join(dropped)}")
        return notices

    def _unproven(self, summaries: Sequence[Summary]) -> list[str]:
        """Without a model solution, only a student can show that the spec has no slip."""
        spec, checked = self._request.assignment.spec, [it for summary in summaries for it in summary.groups]
        tried = {it.name for it in checked if not it.unchecked_points}
        passed = {it.name for it in checked if it.score >= self._rubric[it.name]}
        if spec.solution or not (names := [it.name for it in spec.groups if it.name in tried - passed]):
            return []
        return [
            f"Nobody passed {', '.join(names)}, and no model solution shows that it can be done. "
            "Add one under `solution` before you publish these grades."
        ]

    def _pool(self, setup: Setup) -> Pool:
        jobs, address = self._request.jobs, self._request.scheduler
        return Cluster(setup, jobs, address) if address else Local(setup, jobs)

    def _class_notices(self, backends: Counter[tuple[str, ...]]) -> list[str]:
        request, strays, notices = self._request, self._download.strays, []
        spec = request.assignment.spec
        gpu_groups = {
            name: it for name, it in rubric_of(spec, False).items() if name not in rubric_of(spec, True)
        }
        if gpu_groups and request.without_gpu_groups:
            notices.append(f"Left out of the grades, as asked: {', '.join(gpu_groups)}.")
        elif any(gpu_groups.values()) and backends["emulator",]:
            notices.append(
                f"These need a GPU: {', '.join(gpu_groups)}. Grade on one, or use --without-gpu-groups."
            )
        teams = [student.possible_team for student in self._students if student.possible_team]
        if teams and request.absent_zero:
            notices.append(
                f"No zero for {counted(len(teams), 'absent student')}, since {teams[0]} may be a Canvas "
                f"group's work: the roster does not have that name for that id. Give a total in {MARKS} "
                "to those who are in no group that handed in work."
            )
        if len(+backends) > 1:
            notices.append(
                f"{counted(backends['emulator',], 'submission')} ran without the GPU that the rest had."
            )
        if not request.options.sandbox.enabled:
            notices.append("Students' code ran without the sandbox.")
        notices += [f"Not graded: {stray.name} is {stray.reason}." for stray in strays[:STRAYS_NAMED]]
        if len(strays) > STRAYS_NAMED:
            notices.append(f"Not graded: {len(strays) - STRAYS_NAMED} more, which {INPUTS} lists.")
        return notices

    def _export(self, summaries: dict[str, Summary]) -> str:
        ordered = list(summaries.values())
        contents, upload = {}, ""
        if self._gradebook:
            filled = self._gradebook.fill(summaries)
            contents[UPLOAD], upload = filled.content, filled.outcome
            self._notices += filled.notices
        contents[INPUTS] = inputs_csv(self._students, self._download.strays)
        contents[INDEX] = render_index(self._request.assignment.spec.title, ordered, self._notices).encode()
        contents[GRADES] = grades_csv(ordered, self._rubric)
        self._store.export(contents)
        return upload
