"""Makes the autograder zip. It holds a pack with the hidden cases, so no reference reaches Gradescope."""

import re
import secrets
from importlib import metadata
from pathlib import Path

from msgspec.structs import replace

from grader.author.packing import cases_folder
from grader.judge.options import Options
from grader.spec.assignment import Assignment

HERE = Path(__file__).resolve().parent
PYTHON = "3.15"
SPARE_SECONDS = 30
"""The grader stops this long before Gradescope's own time limit, which would give a zero."""


def autograder(assignment: Assignment, options: Options, minutes: int) -> dict[str, bytes]:
    """The members of the zip, by name."""
    texts = {
        "python-version": PYTHON,
        "requirements.txt": "\n".join(_requirements()),
        "seconds": str(60 * minutes - SPARE_SECONDS),
    }
    return {
        **{name: (HERE / name).read_bytes() for name in ("setup.sh", "run_autograder")},
        **{name: f"{text}\n".encode() for name, text in texts.items()},
        **cases_folder(assignment, replace(options, secret=secrets.randbits(63))),
        **_the_grader(),
    }


def _requirements() -> list[str]:
    """The very versions that are installed here, so that both machines give the same verdicts."""
    # Those with a condition are for extras and for older Pythons.
    declared = (line for line in metadata.requires("cuda-grader") or [] if ";" not in line)
    names = (re.split(r"[<>=!~; ]", line)[0] for line in declared)
    return [f"{name}=={metadata.version(name.partition('[')[0])}" for name in names]


def _the_grader() -> dict[str, bytes]:
    """Without the bundled assignments, since student code can read the installed package."""
    package = HERE.parent
    files = (path.relative_to(package) for path in sorted(package.rglob("*")) if path.is_file())
    wanted = (path for path in files if not {"bundled", "author", "__pycache__"} & set(path.parts))
    return {f"grader/{path.as_posix()}": (package / path).read_bytes() for path in wanted}
