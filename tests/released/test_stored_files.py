"""What version 0.1.0 wrote opens whole. The folder beside this file is its own output, and never changes."""

import csv
import json
import shutil
from pathlib import Path

import msgspec
import pytest

from grader.report.files import read_result
from grader.spec.loader import load_assignment
from tests.support import run_grader, write_assignment

STORED = Path(__file__).with_name("0.1.0")
GRADE = ("grade", "lab", "class", "--out=results", "--backend=emulator")


@pytest.fixture
def course(tmp_path):
    return shutil.copytree(STORED, tmp_path / "course")


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("path", sorted(STORED.glob("results/*/*/*.json")), ids=lambda it: it.parent.name)
def test_a_result_loses_nothing(path):
    assert msgspec.json.decode(msgspec.json.encode(read_result(path))) == json.loads(path.read_bytes())


def test_a_spec_means_what_it_did():
    stored = read_result(STORED / "results/students/ann/result.json")
    assert load_assignment(str(STORED / "lab")).fingerprint == stored.run.assignment_hash


@pytest.mark.parametrize(("student", "status", "score"), [("ann", 0, 70), ("bo", 1, 50), ("cy", 1, 0)])
def test_a_pack_gives_the_same_verdicts(course, student, status, score):
    finished = run_grader("check", "lab.zip", f"class/{student}", "--backend=emulator", cwd=course)
    result = json.loads((course / "grader-out/result.json").read_bytes())
    assert (finished.returncode, result["score"], result["unchecked_points"]) == (status, score, 30)


def test_a_results_folder_keeps_its_grades_marks_and_seed(course):
    finished = run_grader(*GRADE, cwd=course)
    assert finished.returncode == 0 and "3 run now" in finished.stdout, finished.stderr
    assert rows(course / "results/grades.csv") == rows(STORED / "results/grades.csv")
    for name in ("results/marks.csv", "results/private/secret-seed"):
        assert (course / name).read_bytes() == (STORED / name).read_bytes()
    report = (course / "results/students/ann/report.html").read_text("utf-8")
    assert "Clear" in report and "Late" in report
    assert not (course / "results/private/replaced").exists()


def test_a_results_folder_is_known_for_its_assignments(course):
    write_assignment(course / "other")
    finished = run_grader(*(word.replace("lab", "other") for word in GRADE), cwd=course)
    assert finished.returncode == 2 and "another assignment, 'Scaling'" in finished.stderr
