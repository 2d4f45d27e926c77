"""Arguments and options that several commands share."""

from typing import Annotated, Literal

import typer

AssignmentArgument = Annotated[
    str,
    typer.Argument(
        metavar="ASSIGNMENT", help="A bundled assignment's name, a folder, a YAML file or a student pack."
    ),
]
BackendOption = Annotated[
    Literal["auto", "emulator", "gpu"],
    typer.Option(help="auto is the emulator, plus the GPU when there is one."),
]
SeedOption = Annotated[
    int, typer.Option(min=0, max=2**63 - 1, help="Chooses the random shapes and the data.")
]
SlowOption = Annotated[bool, typer.Option("--slow", help="Also run the slow, opt-in cases and sweeps.")]
TimingsOption = Annotated[bool, typer.Option(help="Run the timing sweeps when there is a GPU.")]
PinnedManagedOption = Annotated[
    bool,
    typer.Option(
        "--pinned-managed",
        envvar="GRADER_PINNED_MANAGED",
        help="On a GPU, serve cudaMallocManaged from pinned host memory.",
    ),
]
