"""`grader grade`: a whole class, for instructors."""

import signal
import statistics
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.options import (
    AssignmentArgument,
    BackendOption,
    PinnedManagedOption,
    SeedOption,
    SlowOption,
    TimingsOption,
    say,
)
from grader.errors import MachineError

if TYPE_CHECKING:
    from grader.course.run import Outcome

RESUME = "What is graded is kept, and the same command goes on from there."
ERRORS_NAMED = 5


def grade(
    assignment: AssignmentArgument,
    submissions: Annotated[
        Path,
        typer.Argument(
            metavar="SUBMISSIONS",
            description="A Canvas, Moodle, Blackboard or Gradescope download, "
            "or a folder with one file, folder or archive per student.",
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", description="The results' folder. By default, NAME-grades.")
    ] = None,
    roster: Annotated[
        Path | None, typer.Option(metavar="FILE", description="The list of students, to find who is absent.")
    ] = None,
    absent_zero: Annotated[
        bool, typer.Option("--absent-zero", description="Give absent students 0.")
    ] = False,
    marks: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", description="Marks, penalties and comments besides DIR/marks.csv. Repeatable."
        ),
    ] = None,
    gradebook: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", description="A Canvas, Moodle or Blackboard sheet to fill in, as DIR/upload.csv."
        ),
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="TITLE", description="The gradebook's column for this assignment.")
    ] = None,
    without_gpu_groups: Annotated[
        bool, typer.Option("--without-gpu-groups", description="Leave the GPU-only groups out of the grades.")
    ] = False,
    regrade: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", description="Run this student's unchanged work again. Repeatable."),
    ] = None,
    same_assignment: Annotated[
        bool,
        typer.Option(
            "--same-assignment", description="DIR is this assignment's, however much it has changed."
        ),
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option(ge=1, le=4096, description="Submissions at a time. By default, one per core."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", description="Grade on this Dask scheduler's workers.")
    ] = None,
    backend: BackendOption = "auto",
    seed: SeedOption = 0,
    slow: SlowOption = False,
    timings: TimingsOption = True,
    pinned_managed: PinnedManagedOption = False,
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", description="Run students' code with all of your own rights.")
    ] = False,
) -> None:
    """Grade a class, and write its reports and grades. A rerun grades only what has changed."""
    from grader.course.run import Request, grade_class
    from grader.judge.options import Options
    from grader.sandbox import Sandbox
    from grader.spec.loader import load_assignment

    loaded = load_assignment(assignment)
    options = Options(
        backend=backend,
        seed=seed,
        sandbox=Sandbox(enabled=not no_sandbox),
        slow=slow,
        timings=timings,
        pinned_managed=pinned_managed,
    )
    request = Request(
        assignment=loaded,
        submissions=submissions,
        out=out or Path(f"{loaded.name}-grades"),
        options=options,
        jobs=jobs,
        scheduler=scheduler,
        roster=roster,
        marks=marks or (),
        gradebook=gradebook,
        column=column,
        without_gpu_groups=without_gpu_groups,
        absent_zero=absent_zero,
        regrade=regrade or (),
        same_assignment=same_assignment,
    )
    try:
        outcome = grade_class(request, say)
    except KeyboardInterrupt:
        say(f"interrupted. {RESUME}")
        raise typer.Exit(128 + signal.SIGINT) from None
    except OSError as error:
        raise MachineError(f"{error}. {RESUME}") from None
    _print(outcome, request.out)
    raise typer.Exit(outcome.status)


def _print(outcome: "Outcome", out: Path) -> None:
    from grader.course import store
    from grader.report.terminal import inert
    from grader.report.wording import counted, cut, points

    failed = [summary for summary in outcome.summaries if summary.status == "error"]
    for notice in outcome.notices:
        say(inert(cut(notice, 600)))
    for summary in failed[:ERRORS_NAMED]:
        say(inert(f"{summary.id}: {' '.join(summary.needs)}"))
    statuses = Counter(summary.status for summary in outcome.summaries)
    tally = [f"{statuses[it]} {it}" for it in ("graded", "incomplete", "error", "absent") if statuses[it]]
    lines = [
        f"{counted(len(outcome.summaries), 'student')}: {', '.join(tally)} "
        f"({outcome.graded} run now, {outcome.reused} unchanged)."
    ]
    if final := [summary for summary in outcome.summaries if summary.status == "graded"]:
        median = statistics.median(summary.score or 0.0 for summary in final)
        lines[0] += f" Median {points(median)} / {points(final[0].max_score)}."
    needing = sum(bool(summary.needs) for summary in outcome.summaries)
    lines.append(f"  {out / store.INDEX}" + f"  ({needing} to look at)" * bool(needing))
    lines.append(f"  {out / store.GRADES}")
    if outcome.to_mark:
        lines.append(
            f"  {out / store.MARKS}  ({counted(outcome.to_mark, 'row')} to fill in; then run this again)"
        )
    if outcome.upload:
        lines.append(f"  {out / store.UPLOAD}  ({outcome.upload})")
    for line in lines:
        typer.echo(inert(line))
