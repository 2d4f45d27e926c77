"""Drives `grader grade` as an instructor does."""

import csv
import os
import subprocess
import sys

KERNEL = "__global__ void twice(int* values, int N) {{ if (threadIdx.x < {}) values[threadIdx.x] *= 2; }}\n"
RIGHT, HALF_RIGHT = KERNEL.format("N"), KERNEL.format("N && N == 32")
SPEC = """\
title: Twice
files: [twice.cu]
kernel: twice
args: [{name: values, type: int, shape: [N], role: inout, data: {low: 1}}, {name: N, type: int}]
launch: {block: 32, grid: 1}
dims: {N: {max: 31}}
reference: reference.cu
groups:
  - {name: Full, points: 6, shapes: [{N: 32}]}
  - {name: Unseen, points: 4, shapes: random, random_cases: 2, hidden: true}
"""
BEFORE_GRADING = """
import os, time
from pathlib import Path
from grader.judge.grading import Judge
real = Judge.grade
def grade(judge, submission):
    student = submission.files["about.yaml"].split()[-1].decode()
    {}
    return real(judge, submission)
Judge.grade = grade
"""


def start(*arguments, env=None, **options):
    command = [sys.executable, "-m", "grader", "grade", "--backend=emulator", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, encoding="utf-8", env=os.environ | (env or {}), **pipes, **options)


def finish(process, status=0):
    said = process.communicate(timeout=600)[0]
    assert process.returncode == status, said
    assert "Traceback" not in said, said
    return said


def grade(*arguments, status=0, **options):
    return finish(start(*arguments, **options), status)


def scores(out):
    """The status stands in for a missing score."""
    with (out / "grades.csv").open(encoding="utf-8") as file:
        return {
            it["student"]: float(it["score"]) if it["score"] else it["status"] for it in csv.DictReader(file)
        }


def published(out):
    files = [out / "grades.csv", *out.glob("students/*/*")]
    return {str(path.relative_to(out)): path.read_bytes() for path in files}


class Course:
    """A tiny assignment, whose students share two builds but each have their own result."""

    def __init__(self, folder, students=2):
        self.spec, self.submissions, self.out = folder / "twice.yaml", folder / "class", folder / "out"
        self.spec.write_text(SPEC, "utf-8")
        (folder / "reference.cu").write_text(RIGHT, "utf-8")
        self.expected = {f"s{number:02}": (10, 6)[number % 2] for number in range(students)}
        for student, score in self.expected.items():
            self.hand_in(student, RIGHT if score == 10 else HALF_RIGHT)
        self.arguments = (self.spec, self.submissions, "--out", self.out)

    def hand_in(self, student, source):
        (self.submissions / student).mkdir(parents=True, exist_ok=True)
        (self.submissions / student / "twice.cu").write_text(source, "utf-8")
        (self.submissions / student / "about.yaml").write_text(f"student: {student}", "utf-8")

    def grade(self, *options, **settings):
        return grade(*self.arguments, *options, **settings)

    def reports(self):
        return len(list(self.out.glob("students/*/result.json")))


def injected(folder, code, into="grader.course.child"):
    """An environment in which each grading process runs `code` first."""
    folder.mkdir()
    hook = f"import sys\nif {into!r} in ' '.join(sys.orig_argv):\n    exec({code!r})\n"
    (folder / "sitecustomize.py").write_text(hook, "utf-8")
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}
