"""`grader.check`, for notebooks and scripts."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal, override

from msgspec.structs import asdict

from grader.errors import ExitStatus, MachineError, UsageError
from grader.report.files import read_result
from grader.result.model import Result
from grader.result.scoring import exit_status
from grader.spec.loader import spelled

_START = "import sys; sys.path.append(sys.argv.pop(1)); from grader.cli import main; main()"


class Report(Result, frozen=True, kw_only=True):
    """What `result.json` holds. A notebook displays it as the report."""

    @property
    def passed(self) -> bool:
        """Whether `grader check` would end with status 0."""
        return exit_status(self) == ExitStatus.PASSED

    @override
    def __repr__(self) -> str:
        from grader.report.wording import score_line

        return f"<{self.title}: {score_line(self)}>"

    def _repr_html_(self) -> str:
        from grader.report.student import notebook_html

        return notebook_html(self)


def check(
    assignment: str | os.PathLike[str],
    submission: str | os.PathLike[str],
    *,
    backend: Literal["auto", "emulator", "gpu"] = "auto",
    seed: int = 0,
    case: str | None = None,
) -> Report:
    """Grades one submission, as `grader check` does, and writes no files.

    `assignment` is a bundled assignment's name, a folder, a YAML file or a pack. Where a name could be
    either, write `"bundled:NAME"` or `"./NAME"`; a `Path` is always a path. `submission` is a source file,
    a folder or an archive. `case` is the label of the only case to run, such as `M=1 N=1 K=17`.

    What is wrong with the code is in the report. Raises `UsageError` for a wrong call or an invalid
    assignment, and `MachineError` when the grader could not do its part.
    """
    options = [f"--backend={backend}", f"--seed={seed}", *([] if case is None else [f"--case={case}"])]
    package_folder = Path(__file__).resolve().parent.parent
    # In a process of its own, because the grader forks, and the caller may have threads or a CUDA context.
    command = [sys.executable, "-X", "utf8", "-P", "-c", _START, str(package_folder), "check", *options]
    with tempfile.TemporaryDirectory(prefix="grader-") as out:
        finished = subprocess.run(
            [*command, f"--out={out}", "--", spelled(assignment), submission],
            env=os.environ | {"GITHUB_ACTIONS": ""},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if not Path(out, "result.json").exists():
            fault = UsageError if finished.returncode == ExitStatus.USAGE else MachineError
            raise fault(finished.stderr.strip().removeprefix("grader: ") or "the grader was killed")
        sys.stderr.write(finished.stderr)
        return Report(**asdict(read_result(Path(out))))
