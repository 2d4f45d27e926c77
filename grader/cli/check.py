"""`grader check`: one submission, for students and CI."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import (
    AssignmentArgument,
    BackendOption,
    PinnedManagedOption,
    SeedOption,
    SlowOption,
    TimingsOption,
    own_code_sandbox,
    say,
)
from grader.errors import ExitStatus


def check(
    assignment: AssignmentArgument,
    submission: Annotated[
        Path,
        typer.Argument(metavar="SUBMISSION", description="A .cu file, a folder, or a zip or tar archive."),
    ],
    out: Annotated[Path, typer.Option(description="The folder for report.html and result.json.")] = Path(
        "grader-out"
    ),
    backend: BackendOption = "auto",
    seed: SeedOption = 0,
    min_score: Annotated[
        float,
        typer.Option(ge=0, le=100, metavar="PERCENT", description="The share of the points that passes."),
    ] = 100,
    strict: Annotated[bool, typer.Option("--strict", description="Do not excuse GPU-only groups.")] = False,
    case: Annotated[
        str | None, typer.Option(metavar="LABEL", description="Run one case, as in 'M=1 N=1 K=17'.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", description="Also write JUnit XML.")] = None,
    slow: SlowOption = False,
    timings: TimingsOption = True,
    pinned_managed: PinnedManagedOption = False,
    watch: Annotated[
        bool, typer.Option("--watch", description="Check again whenever a file is saved.")
    ] = False,
) -> None:
    """Check one submission, and write its report."""
    from grader.intake import read_submission
    from grader.judge.grading import Judge
    from grader.judge.options import Options
    from grader.report import files
    from grader.spec.loader import load_assignment

    files.check_result_folder(out)
    if junit:
        files.check_replaceable(junit, "JUnit report", "--junit")
    options = Options(
        backend=backend,
        seed=seed,
        sandbox=own_code_sandbox(),
        slow=slow,
        timings=timings,
        pinned_managed=pinned_managed,
        only=case,
    )

    def check_once() -> ExitStatus:
        with Judge(load_assignment(assignment), options) as judge:
            for notice in judge.machine.notices:
                say(notice)
            result = judge.grade(read_submission(submission))

        from grader.report import github, terminal
        from grader.report import junit as junit_report
        from grader.result.scoring import exit_status

        report = files.write_result(result, out, str(submission))
        if junit:
            files.replace_own(junit, junit_report.render(result).encode(), "JUnit report", "--junit")
        terminal.print_result(result, report, str(submission))
        github.publish(result, submission)
        return exit_status(result, min_score, strict)

    if not watch:
        raise typer.Exit(check_once())
    from grader.cli import watching

    load_assignment(assignment)  # A wrong call ends at once.
    raise typer.Exit(watching.watch([submission, Path(assignment)], check_once))
