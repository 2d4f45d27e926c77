"""Arguments and options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from grader.sandbox import Sandbox

AssignmentArgument = Annotated[
    str,
    typer.Argument(
        metavar="ASSIGNMENT",
        description="A bundled assignment's name, a folder, a YAML file or a student pack. "
        "Where a name could be either, write bundled:NAME or ./NAME.",
    ),
]
BackendOption = Annotated[
    Literal["auto", "emulator", "gpu"],
    typer.Option(description="auto is the emulator, plus the GPU when there is one."),
]
SeedOption = Annotated[
    int, typer.Option(ge=0, le=2**63 - 1, description="Chooses the random shapes and the data.")
]
SlowOption = Annotated[
    bool, typer.Option("--slow", description="Also run the slow, opt-in cases and sweeps.")
]
TimingsOption = Annotated[bool, typer.Option(description="Run the timing sweeps when there is a GPU.")]
PinnedManagedOption = Annotated[
    bool,
    typer.Option(
        "--pinned-managed",
        envvar="GRADER_PINNED_MANAGED",
        description="On a GPU, serve cudaMallocManaged from pinned host memory.",
    ),
]


def say(notice: str) -> None:
    typer.echo(f"grader: {notice}", err=True)


def own_code_sandbox() -> "Sandbox":
    """People run `check` and `run` on their own code, so a machine that cannot confine it may go on."""
    from grader.sandbox import Sandbox, missing

    if problem := missing():
        say(f"running without the sandbox: {problem}")
    return Sandbox(enabled=not problem)
