"""`grader doctor`: what this machine can do, tried rather than guessed."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal

import typer

from grader.cli.options import PinnedManagedOption
from grader.errors import ExitStatus, GraderError, MachineError

if TYPE_CHECKING:
    from grader.judge.options import Options

KNOWN_GOOD = {
    "kernel": ("matmul", "M=17 N=17 K=17"),
    "host program": ("reduce", "task1 N=1000 threads_per_block=256"),
}
"""A bundled assignment whose solution is of that kind, and one small case."""


def doctor(pinned_managed: PinnedManagedOption = False) -> None:
    """Show what this machine can do, and how to fix what it cannot."""
    from grader.backends.gpu.probe import find_gpus
    from grader.build.choice import find_toolchain
    from grader.cache import cache_root
    from grader.judge.options import Options
    from grader.sandbox import Sandbox, missing

    unconfined = missing()
    sandbox = Sandbox(enabled=not unconfined)
    options = partial(
        Options, sandbox=sandbox, control=False, explain=False, timings=False, pinned_managed=pinned_managed
    )

    def compilers() -> str:
        toolchain = find_toolchain(sandbox, afresh=True)
        return f"{toolchain.version} ({toolchain.nvcc.path}, {toolchain.gxx.programs['g++']})"

    def gpu() -> str:
        gpus = find_gpus(sandbox)
        if not gpus:
            return "none; only timings and GPU-only groups need one"
        names = ", ".join(f"{it.name} ({it.arch})" for it in gpus)
        return f"{names}: {_grade_known_good(options(backend='gpu'))}"

    confinement = f"{unconfined} `check` and `run` go on without it; `grade` needs --no-sandbox"
    _show("no" if unconfined else "ok", "sandbox", confinement if unconfined else "Landlock and seccomp")
    # Each needs those before it, and would only repeat their failure.
    working = (
        _line("cache", lambda: f"{cache_root()} (safe to delete)")
        and _line("compiler", compilers)
        and _line("emulator", lambda: _grade_known_good(options(backend="emulator")))
        and _line("gpu", gpu)
    )
    raise typer.Exit(ExitStatus.PASSED if working else ExitStatus.MACHINE)


def _grade_known_good(options: "Options") -> str:
    from msgspec.structs import replace

    from grader.build.selftest import remedy
    from grader.cache import cache_root
    from grader.intake import Submission
    from grader.judge.grading import Judge
    from grader.spec.loader import SPEC_FILE, bundled_root, load_assignment

    # An earlier build would say nothing about today's machine.
    unseen = f"\n// {os.urandom(8).hex()}\n".encode()
    for what, (name, case) in KNOWN_GOOD.items():
        assignment = load_assignment(str(bundled_root() / "assignments" / name / SPEC_FILE))
        solution = assignment.files_in(assignment.spec.solution or "")
        with Judge(assignment, replace(options, only=case)) as judge:
            result = judge.grade(Submission(files={file: text + unseen for file, text in solution.items()}))
        if result.findings:
            said = "\n".join([result.findings[0].message, result.findings[0].detail[:1000]]).strip()
            fix = remedy(said) or f"delete {cache_root()}; if that does not help, install the grader again"
            raise MachineError(f"a known-good {what} failed: {said}\nFix: {fix}")
    return " ".join(
        ["a known-good kernel and a host program pass", *(f"\n{it}" for it in judge.machine.notices)]
    )


def _line(name: str, probe: Callable[[], str]) -> bool:
    try:
        _show("ok", name, probe())
    except (GraderError, OSError) as error:
        _show("no", name, str(error))
        return False
    return True


def _show(state: Literal["ok", "no"], name: str, text: str) -> None:
    typer.echo(f"{state:3} {name:9} {text}".replace("\n", "\n" + " " * 14))
