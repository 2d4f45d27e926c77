"""`grader doctor`: what this machine can do, tried rather than guessed."""

from collections.abc import Callable

import typer

from grader.errors import ExitStatus, GraderError, MachineError


def doctor() -> None:
    """Show what this machine can do, and how to fix what it cannot."""
    from grader.backends.gpu.probe import find_gpus
    from grader.build.toolchain import find_toolchain
    from grader.build.workshop import Workshop
    from grader.cache import cache_root
    from grader.sandbox import Sandbox, missing

    unconfined = missing()
    sandbox = Sandbox(enabled=not unconfined)

    def compiler() -> str:
        toolchain = find_toolchain()
        Workshop(toolchain, sandbox).prove()
        return f"{toolchain.version} ({toolchain.nvcc})"

    def gpu() -> str:
        gpus = find_gpus(sandbox)
        if not gpus:
            return "none; only timings and GPU-only groups need one"
        return f"{', '.join(f'{it.name} ({it.arch})' for it in gpus)}: {_grade_a_case('gpu', not unconfined)}"

    working = _line("compiler", compiler) and _line(
        "emulator", lambda: _grade_a_case("emulator", not unconfined)
    )
    working = _line("gpu", gpu) and working
    confinement = f"{unconfined} `check` and `run` go on without it; `grade` needs --no-sandbox"
    _show("no" if unconfined else "ok", "sandbox", confinement if unconfined else "Landlock and seccomp")
    _show("ok", "cache", f"{cache_root()} (safe to delete)")
    raise typer.Exit(ExitStatus.PASSED if working else ExitStatus.MACHINE)


def _grade_a_case(backend: str, confined: bool) -> str:
    from grader.intake import Submission
    from grader.judge.grading import Judge
    from grader.judge.options import Options
    from grader.sandbox import Sandbox
    from grader.spec.loader import SPEC_FILE, bundled_root, load_assignment

    assignment = load_assignment(str(bundled_root() / "assignments" / "matmul" / SPEC_FILE))
    options = Options(
        backend="gpu" if backend == "gpu" else "emulator",
        sandbox=Sandbox(enabled=confined),
        explain=False,
        timings=False,
        only="M=17 N=17 K=17",
    )
    with Judge(assignment, options) as judge:
        result = judge.grade(Submission(files=assignment.files_in(assignment.spec.solution or "")))
    if result.findings:
        raise MachineError(
            f"a right kernel failed: {result.findings[0].message}. Fix: delete the cache, or reinstall"
        )
    return "a known-good kernel passes"


def _line(name: str, probe: Callable[[], str]) -> bool:
    try:
        _show("ok", name, probe())
    except GraderError as error:
        _show("no", name, str(error))
        return False
    return True


def _show(state: str, name: str, text: str) -> None:
    typer.echo(f"{state:3} {name:9} {text}")
