"""Grades the one submission in Gradescope's layout: `python -m grader.gradescope.run /autograder`."""

import os
import sys
from pathlib import Path
from typing import override

from grader.atomic import write_atomically
from grader.errors import ExitStatus, GraderError
from grader.intake import Submission, read_submission
from grader.judge.code import Code
from grader.judge.grading import Judge
from grader.judge.options import Options
from grader.report import gradescope, wording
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
    """Any fault leaves no `results.json`. Only staff see what is printed, which may name a hidden case."""
    try:
        with _judge(root) as judge:
            results = gradescope.render(judge.grade(read_submission(root / "submission")))
    except GraderError as error:
        print(wording.visible(f"grader: {error}"), file=sys.stderr)
        sys.exit(ExitStatus.MACHINE)
    write_atomically(root / "results" / "results.json", results.encode())


if __name__ == "__main__":
    (rehearse if "--rehearse" in sys.argv else grade)(Path(sys.argv[1]))
