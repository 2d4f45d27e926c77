"""`grader new`: a working assignment to edit."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from grader.errors import UsageError


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", description="A new folder, or an empty one.")],
    like: Annotated[
        str | None, typer.Option(metavar="NAME", description="Copy this bundled assignment.")
    ] = None,
    solution: Annotated[
        Path | None, typer.Option("--from", metavar="FILE.cu", description="Draft it from a finished kernel.")
    ] = None,
    kernel: Annotated[
        str | None,
        typer.Option(metavar="NAME", description="The kernel to draft from, if the file has several."),
    ] = None,
) -> None:
    """Start an assignment."""
    from grader.author import scaffold
    from grader.spec.loader import spelled

    if like and solution:
        raise UsageError("give --like or --from, but not both")
    if kernel and not solution:
        raise UsageError("--kernel goes with --from")
    files = (
        scaffold.drafted(solution, kernel) if solution else scaffold.like(like) if like else scaffold.plain()
    )
    scaffold.write(folder, files)
    typer.echo(f"Wrote {folder / 'assignment.yaml'}, with a handout, a starter, a reference and a solution.")
    if like:
        typer.echo(
            f"Every copy of the grader holds solutions to {like}, so change the task before you set it."
        )
    if solution:
        typer.echo("Its shapes and its launch are guesses: check them.")
    typer.echo(f"Edit them, then run: grader validate {shlex.quote(spelled(folder))}")
