"""A class in which a zero goes only to code that was read, and every open grade has its cause."""

import csv
import json

import pytest

from tests.course.running import grade, scores
from tests.intake.packing import deflated64, tarred, written
from tests.support import run_grader

SPEC = """\
title: Twice
files: [twice.cu]
provided: provided
function: twice
args: [{name: x, type: float, shape: [n], role: inout, memory: device}, {name: n, type: int}]
reference: {file: reference.cu, kernel: ref, launch: {block: 1, grid: 1}}
groups:
  - {name: Seen, points: 5, shapes: [{n: 8}]}
  - {name: Unseen, points: 3, shapes: [{n: 9}], hidden: true}
questions: [{name: factor, text: By what?, points: 2, answer: 2}]
"""
ASSIGNMENT = {
    "assignment.yaml": SPEC.encode(),
    "reference.cu": b"__global__ void ref(float* x, int n) { while (n--) x[n] *= 2; }",
    "provided/twice.h": b"void twice(float* x, int n);\n",
    "provided/blas.h": b"#include <cublas_v2.h>\nvoid twice_with(cublasHandle_t handle);\n",
}
RIGHT = b"""#include "twice.h"
__global__ void kernel(float* x) { x[threadIdx.x] *= 2; }
void twice(float* x, int n) { kernel<<<1, n>>>(x); }
"""
ANSWERS = {"answers.yaml": b"factor: 2\n"}
NEEDS_TWO = RIGHT.replace(b"*= 2", b"*= TWO")
TWO = b"#define TWO 2\n"
FINAL = {
    "deflate64": ({"lab.zip": deflated64({"twice.cu": RIGHT})}, 10),
    "utf16": ({"twice.cu": RIGHT.decode().encode("utf-16")}, 10),
    "old-archive": ({"twice.cu": RIGHT, "old.tgz": tarred({"twice.cu": RIGHT.replace(b"{ ", b"{\n\t")})}, 10),
    "macro": ({"twice.cu": b'#define H "m.h"\n#include H\n' + NEEDS_TWO, "m.h": TWO}, 10),
    "unused-header": ({"twice.cu": b"#include <cublasLt.h>\n" + RIGHT}, 10),
    "openmp": ({"twice.cu": b"#include <omp.h>\ndouble start = omp_get_wtime();\n" + RIGHT}, 10),
    "same-header": ({"twice.cu": RIGHT, "twice.h": b"void twice(float *x,int n);"}, 10),
    "missing": ({"reduce.cu": b"int reduce();", "task.cu": b"int main() {}"}, 2),
    "forgot-header": ({"twice.cu": b'#include "m.h"\n' + NEEDS_TWO}, 2),
    "wrong-beside-archive": ({"twice.cu": NEEDS_TWO, "data.7z": b"7z"}, 2),
    "header-edited": ({"twice.cu": NEEDS_TWO, "twice.h": TWO}, 2),
    "header-replaced": ({"twice.cu": NEEDS_TWO.replace(b"twice.h", b"Twice.h"), "Twice.h": TWO}, 2),
}
OPEN = {
    "cublas": ({"twice.cu": b'#include "blas.h"\n' + RIGHT}, "cuBLAS"),
    "header-in-archive": ({"twice.cu": b'#include "m.h"\n' + NEEDS_TWO, "inc.rar": b"Rar!"}, "inc.rar"),
    "oversize-header": ({"twice.cu": b'#include "m.h"\n' + NEEDS_TWO, "m.h": TWO * 400_000}, "4 MiB"),
    "odd-include": ({"twice.cu": b'#include /**/ "m.h"\n' + NEEDS_TWO, "m.h": TWO}, "m.h was handed in"),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """The download is a Deflate64 zip too."""
    folder = tmp_path_factory.mktemp("course")
    students = {name: files | ANSWERS for name, (files, _) in (FINAL | OPEN).items()}
    students["sevenz"] = {"lab.7z": b"7z"}
    students["garbled-answers"] = {"twice.cu": RIGHT, "answers.yaml": b"{\\rtf1 factor: 2}"}
    files = {f"{student}/{name}": data for student, own in students.items() for name, data in own.items()}
    written(folder, {"class.zip": deflated64(files)})
    grade(written(folder / "twice", ASSIGNMENT), folder / "class.zip", "--out", folder / "out")
    return folder


def causes(course, student):
    with (course / "out/marks.csv").open(encoding="utf-8-sig") as file:
        return {row["item"]: row["why"] for row in csv.DictReader(file) if row["student"] == student}


@pytest.mark.parametrize("student", FINAL)
def test_code_that_was_read_gets_a_final_grade(course, student):
    assert (scores(course / "out")[student], causes(course, student)) == (FINAL[student][1], {})


@pytest.mark.parametrize(
    ("student", "items", "cause"),
    [
        *((student, ["Seen", "Unseen"], cause) for student, (_, cause) in OPEN.items()),
        ("sevenz", ["Seen", "Unseen", "factor"], "lab.7z"),
        ("garbled-answers", ["factor"], "answers.yaml is not plain text"),
    ],
)
def test_the_rest_awaits_a_mark_and_names_the_cause(course, student, items, cause):
    assert scores(course / "out")[student] == "incomplete"
    assert {item: cause in why for item, why in causes(course, student).items()} == dict.fromkeys(items, True)


@pytest.mark.parametrize(
    ("student", "told"),
    [
        (
            "header-edited",
            ["the assignment's twice.h was used in place of your twice.h, which differs from it"],
        ),
        (
            "header-replaced",
            ["the assignment's twice.h was used in place of your Twice.h, which differs from it"],
        ),
        ("same-header", []),
        ("missing", ["twice.cu is missing. The submission holds answers.yaml, reduce.cu, task.cu"]),
    ],
)
def test_what_a_student_is_told_about_their_files(course, student, told):
    result = json.loads((course / "out/students" / student / "result.json").read_bytes())
    assert [found["message"] for found in result["findings"] if found["kind"] == "missing-file"] == told


def test_check_says_that_it_could_not_do_its_part(course):
    finished = run_grader("check", "./twice", "lab.7z", cwd=written(course, {"lab.7z": b"7z"}))
    assert finished.returncode == 3 and "only zip and tar" in finished.stdout
