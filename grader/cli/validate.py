"""`grader validate`: proves an assignment before its release."""

from typing import Annotated

import typer

from grader.cli.options import AssignmentArgument, BackendOption, PinnedManagedOption, own_code_sandbox
from grader.errors import ExitStatus


def validate(
    assignment: AssignmentArgument,
    seeds: Annotated[
        int, typer.Option(ge=1, le=10_000, description="How many to try the model solution with.")
    ] = 10,
    mutants: Annotated[
        bool, typer.Option(description="Also try the model solution with one mistake at a time.")
    ] = True,
    jobs: Annotated[int | None, typer.Option(ge=1, description="By default, one for each core.")] = None,
    backend: BackendOption = "auto",
    pinned_managed: PinnedManagedOption = False,
) -> None:
    """Prove that an assignment tells right from wrong."""
    from grader.author.validation import Validation
    from grader.course.pools import usable_cores
    from grader.judge.options import Options
    from grader.report.terminal import inert
    from grader.spec.loader import load_assignment

    options = Options(backend=backend, sandbox=own_code_sandbox(), pinned_managed=pinned_managed)
    validation = Validation(load_assignment(assignment), options, jobs or usable_cores())
    states = set()
    for verdict in validation.verdicts(seeds, mutants):
        states.add(verdict.state)
        lines = [f"{verdict.state:4}  {verdict.subject:9}  {verdict.text}", *verdict.details]
        typer.echo(inert("\n      ".join(lines)))
    if states & {"FAIL", "open"}:
        raise typer.Exit(ExitStatus.FELL_SHORT if "FAIL" in states else ExitStatus.MACHINE)
