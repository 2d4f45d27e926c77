"""How to grade."""

from typing import Literal

from msgspec import Struct

from grader.sandbox import Sandbox

DEFAULT_SEED = 0


class Options(Struct, frozen=True, kw_only=True):
    backend: Literal["auto", "emulator", "gpu"] = "auto"
    seed: int = DEFAULT_SEED
    secret: int | None = None
    """The seed of hidden groups. Without it they are left unchecked."""
    sandbox: Sandbox = Sandbox()
    slow: bool = False
    """Also run the opt-in groups and sweeps."""
    timings: bool = True
    """Run the sweeps, when there is a GPU. Groups with points for speed are timed regardless."""
    gpu: int = 0
    """Which of the machine's GPUs to use."""
    pinned_managed: bool = False
    """On a GPU, serve cudaMallocManaged from pinned host memory."""
    explain: bool = True
    """Shrink failing shapes and profile the code. Neither changes a score."""
    control: bool = True
    """Let no points be lost where known-good code fails. Off only for those who test that code itself."""
    only: str | None = None
    """Run just the case with this label."""
