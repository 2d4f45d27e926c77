"""`grader run`: any CUDA program on the emulator, with all its checks."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import own_code_sandbox
from grader.errors import ExitStatus


def run(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE.cu... [-- ARGS]", description="Source files, then the program's arguments."
        ),
    ],
    json: Annotated[
        Path | None, typer.Option(metavar="FILE", description="Also write the findings as JSON.")
    ] = None,
    define: Annotated[
        list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", description="Define a macro.")
    ] = None,
    include: Annotated[
        list[Path] | None, typer.Option("-I", metavar="DIR", description="Look for headers here.")
    ] = None,
    nvcc: Annotated[
        list[str] | None,
        typer.Option(metavar="FLAGS", description="More flags for nvcc, as in --nvcc='-std=c++20 -O3'."),
    ] = None,
) -> None:
    """Build a CUDA program and run it on the emulator, with all checks."""
    import msgspec

    from grader.backends.host.standalone import gather, run_program
    from grader.findings import errors
    from grader.report import files, terminal

    if json:
        files.check_replaceable(json, "list of findings", "--json")
    # The parser drops the `--`, and joins what follows it to the files.
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    paths = [Path(word) for word in words[: len(words) - len(arguments)]]
    project = gather(paths, include or [], define or [], nvcc or [])
    findings, status = run_program(project, arguments, own_code_sandbox())

    terminal.print_findings(findings, project.shown_sources(), stderr=True)
    if json:
        document = {"format": 1, "exit_status": status, "findings": findings}
        content = msgspec.json.format(msgspec.json.encode(document)) + b"\n"
        files.replace_own(json, content, "list of findings", "--json")
    if errors(findings) or status:
        raise typer.Exit(ExitStatus.FELL_SHORT)
    if any(found.kind == "unsupported" for found in findings):
        raise typer.Exit(ExitStatus.MACHINE)
