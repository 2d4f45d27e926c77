"""`grader pack`: what students get, or a Gradescope autograder."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from grader.cli.options import AssignmentArgument, own_code_sandbox
from grader.errors import UsageError


def pack(
    assignment: AssignmentArgument,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.zip", description="By default NAME.zip, or NAME-gradescope.zip."),
    ] = None,
    audience: Annotated[
        Literal["students", "gradescope"], typer.Option("--for", description="Who is to get it.")
    ] = "students",
    minutes: Annotated[
        int, typer.Option(ge=1, le=40, description="The time limit that Gradescope is set to.")
    ] = 10,
) -> None:
    """Make the zip that students get, or a Gradescope autograder."""
    from grader.atomic import write_atomically
    from grader.author.packing import HANDOUT, has_fixed_answer, student_pack, zipped
    from grader.gradescope.bundle import autograder
    from grader.judge.options import Options
    from grader.report.files import is_vacant
    from grader.spec.loader import load_assignment

    loaded = load_assignment(assignment)
    for_students = audience == "students"
    out = out or Path(loaded.pack_name if for_students else f"{loaded.name}-gradescope.zip")
    if out.suffix.lower() != ".zip" or out.is_dir():
        raise UsageError(f"--out takes the name of a file that ends in .zip, which {out} is not")
    if not is_vacant(out) and _audience_of(out) != audience:
        raise UsageError(
            f"{out} would be overwritten, and is not a pack that the grader made for {audience}. "
            "Move it, or give --out another name."
        )
    options = Options(sandbox=own_code_sandbox(), timings=False)
    members = student_pack(loaded, options) if for_students else autograder(loaded, options, minutes)
    write_atomically(out, zipped(members))

    spec = loaded.spec
    left_out = [it.name for it in spec.groups if not it.runs_anywhere or (it.hidden and for_students)]
    left_out += [it.name for it in spec.questions if has_fixed_answer(it) and for_students]
    typer.echo(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB).")
    if left_out:
        typer.echo(f"It does not check: {', '.join(left_out)}.")
    if not for_students:
        typer.echo("Upload it as the autograder. It holds the hidden cases, so keep it from students.")
        return
    if HANDOUT not in members:
        typer.echo(f"It has no handout. Put a {HANDOUT} beside the spec.")
    typer.echo(f"Students run: grader check {out.name} THEIR-FILES")


def _audience_of(path: Path) -> str | None:
    """None for any other file, and for a pack that somebody has added to or zipped again."""
    import zipfile

    from grader.spec.pack import FOLDER, MANIFEST

    try:
        with zipfile.ZipFile(path) as archive:
            dates = {member.filename: member.date_time for member in archive.infolist()}
    except zipfile.BadZipFile:
        return None
    # The grader gives its members no date.
    if f"{FOLDER}/{MANIFEST}" not in dates or set(dates.values()) != {zipfile.ZipInfo().date_time}:
        return None
    return "gradescope" if "run_autograder" in dates else "students"
