"""A class whose right grades are known, on a lab that fills every part of the cache."""

import csv
import os
import subprocess
import sys

SPEC = """\
title: Twice
solution: solution
args:
  - {name: x, type: int, shape: [n], data: {low: 1}}
  - {name: y, type: int, shape: [n], role: output}
  - {name: n, type: int}
parts:
  kernel:
    files: [twice.cu]
    kernel: twice
    launch: {block: 32, grid: 1}
    reference: reference.cu
  program:
    files: [main.cpp]
    program: {stdin: [n, x], expect: [{numbers: [y]}]}
    reference: {file: reference.cu, kernel: twice, launch: {block: 32, grid: 1}}
dims: {n: {max: 31}}
groups:
  - {name: Full, part: kernel, points: 40, shapes: [{n: 32}]}
  - {name: Unseen, part: kernel, points: 30, shapes: random, random_cases: 2, hidden: true}
  - {name: Program, part: program, points: 30, shapes: [{n: [3, 4]}]}
questions: [{name: essay, text: Why, points: 10}]
"""
KERNEL = "__global__ void twice(int* x, int* y, int n) {{ int i = threadIdx.x; if ({}) y[i] = 2 * x[i]; }}\n"
MAIN = """#include <stdio.h>
int main() {{ int n, x; for (scanf("%d", &n); n-- && scanf("%d", &x);) printf("%d ", {}); }}
"""
RIGHT = {"twice.cu": KERNEL.format("i < n"), "main.cpp": MAIN.format("2 * x")}
STUDENTS = {
    "ace": {name: f"// Mine.\n{text}" for name, text in RIGHT.items()},
    "half": {"twice.cu": KERNEL.format("n == 32"), "main.cpp": MAIN.format("x")},
    "empty": {"twice.cu": KERNEL.format("false"), "main.cpp": MAIN.format("x")},
}
MARKS = "student,item,points\nace,essay,10\nempty,essay,0\n"
OWN_MARKS = "student,item,points\nhalf,essay,5\n"
GRADEBOOK = """\
Student,ID,SIS Login ID,Section,Twice (7)
Points Possible,,,,110
A,1,ace,S,
H,2,half,S,
E,3,empty,S,
"""
GRADES = {"ace": "110", "half": "45", "empty": "0"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


def lay_out(folder):
    write(folder / "lab", {"assignment.yaml": SPEC, "reference.cu": RIGHT["twice.cu"]})
    write(folder / "lab/solution", RIGHT)
    for student, files in STUDENTS.items():
        write(folder / "class" / student, files)
    write(folder, {"essays.csv": MARKS, "out/marks.csv": OWN_MARKS, "book.csv": GRADEBOOK})


def grade(folder, **environment):
    command = ["grade", "lab", "class", "--out=out", "--marks=essays.csv", "--backend=emulator", "--jobs=1"]
    finished = subprocess.run(
        [sys.executable, "-m", "grader", *command, "--gradebook=book.csv"],
        cwd=folder,
        env=os.environ | {"GRADER_CACHE": str(folder / "cache")} | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert "Traceback" not in finished.stderr, finished.stderr
    return finished


def final_grades(folder):
    if not (folder / "out/grades.csv").exists():
        return {}
    with (folder / "out/grades.csv").open(encoding="utf-8-sig") as file:
        return {row["student"]: row["score"] for row in csv.DictReader(file) if row["score"]}
