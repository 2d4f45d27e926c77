"""Grades the one submission in Gradescope's layout: `python -m grader.gradescope.run /autograder`."""

import os
import sys
import traceback
from pathlib import Path
from typing import override

from grader.atomic import write_atomically
from grader.errors import GraderError
from grader.intake import Submission, read_submission
from grader.judge.code import Code
from grader.judge.grading import Judge
from grader.judge.options import Options
from grader.report import gradescope
from grader.sandbox import Sandbox
from grader.spec.pack import load_pack

STUDENT_USER = 64_999
"""It owns no file and no process on the machine."""


class _FrugalJudge(Judge):
    @override
    def start(self, submission: Submission) -> Code:
        """Each build waits for its first case, since all the compilers at once would not fit in 768 MB."""
        return Code(self.assignment, self.machine, submission)


def _judge(root: Path) -> Judge:
    os.environ["GRADER_CACHE"] = str(root / "source" / "cache")
    assignment = load_pack(str(root / "source"))
    assert assignment.pack
    options = Options(
        backend="emulator",
        seed=assignment.pack.seed,
        secret=assignment.pack.secret,
        sandbox=Sandbox(user=STUDENT_USER),
        timings=False,
    )
    return _FrugalJudge(assignment, options)


def rehearse(root: Path) -> None:
    """Proves the machine, and leaves the cases and the emulator's own code in the image's cache."""
    with _judge(root) as judge:
        judge.prepare()
        judge.grade(Submission(files=judge.assignment.files_in(judge.assignment.spec.starter)))


def grade(root: Path) -> None:
    try:
        with _judge(root) as judge:
            results = gradescope.render(judge.grade(read_submission(root / "submission")))
    except Exception as error:  # noqa: BLE001 - No fault may become a score.
        traceback.print_exc()
        # Only staff see the traceback. Its message could name a hidden case.
        kind = (
            "The machine could not grade" if isinstance(error, GraderError | OSError) else "The grader failed"
        )
        results = gradescope.render_fault(f"{kind}. The details are in the autograder's output, for staff.")
    write_atomically(root / "results" / "results.json", results.encode())


if __name__ == "__main__":
    (rehearse if "--rehearse" in sys.argv else grade)(Path(sys.argv[1]))
