"""A name that is both a bundled assignment and something in the working folder."""

import re
import shlex
from pathlib import Path

import pytest

import grader
from grader.errors import UsageError
from grader.spec.loader import load_assignment, name_for_students
from grader.testing import case_tests
from tests.support import DOUBLING, run_grader, write_assignment

REFUSAL = r"Write bundled:matmul for the bundled one, or \./matmul for the"
EMPTY = "__global__ void matmul(const float* A, const float* B, float* C, int M, int N, int K) {}\n"


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A student's repository, with an assignment of its own that accepts anything."""
    x, y, n = DOUBLING["args"]
    (tmp_path / "matmul").mkdir()
    (tmp_path / "matmul/judge.py").write_text("def accepts(*arrays): pass\n", "utf-8")
    write_assignment(tmp_path / "matmul", args=[x, y | {"compare": "judge.py:accepts"}, n])
    (tmp_path / "matmul.cu").write_text(EMPTY, "utf-8")
    (tmp_path / "twice.cu").write_text("__global__ void twice(float* x, float* y, int n) {}\n", "utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("command", ["check matmul .", "grade matmul .", "validate matmul", "pack matmul"])
def test_every_command_refuses_it_and_writes_nothing(clone, command):
    before = sorted(clone.rglob("*"))
    finished = run_grader(*command.split(), cwd=clone)
    assert finished.returncode == 2
    assert re.search(REFUSAL, finished.stderr)
    assert sorted(clone.rglob("*")) == before


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch, lambda path: path.symlink_to("nowhere")])
def test_whatever_has_the_name_counts(tmp_path, monkeypatch, make):
    monkeypatch.chdir(tmp_path)
    assert load_assignment("matmul").name == "matmul"
    make(tmp_path / "matmul")
    with pytest.raises(UsageError, match=REFUSAL):
        load_assignment("matmul")


def test_a_compiled_program_of_that_name_does_not_count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "matmul").write_bytes(Path("/bin/sh").read_bytes())
    assert load_assignment("matmul").parts[""].kernel == "matmul"


def test_each_spelling_has_one_meaning(clone):
    write_assignment(clone / "bundled:matmul")
    bundled = load_assignment("bundled:matmul")
    assert bundled.parts[""].kernel == "matmul"
    assert load_assignment(name_for_students(bundled)).folder == bundled.folder
    for path in ("./matmul", "matmul/", "matmul/assignment.yaml", "./bundled:matmul"):
        assert load_assignment(path).spec.title == "Doubling"
    with pytest.raises(UsageError, match=r"no bundled assignment matmull\. Did you mean `matmul`"):
        load_assignment("bundled:matmull")


def test_the_command_that_a_report_prints_runs_there(clone):
    first = run_grader("check", "bundled:matmul", ".", "--backend=emulator", cwd=clone)
    assert first.returncode == 1
    repeat = shlex.split(re.search(r"grader (check .*)", first.stdout)[1])
    assert run_grader(*repeat, cwd=clone).returncode == 1


def test_python_has_the_same_spellings_and_a_path_is_a_path(clone):
    for use in (grader.check, case_tests):
        with pytest.raises(UsageError, match=REFUSAL):
            use("matmul", ".")
    assert grader.check("bundled:matmul", ".", case="M=1 N=1 K=1").score == 0
    assert grader.check(Path("./matmul"), ".").title == "Doubling"
    case_tests(Path("./matmul"), ".")("All", 0)


def test_a_test_keeps_its_assignment_when_the_working_folder_changes(clone, monkeypatch):
    (clone / "elsewhere").mkdir()
    monkeypatch.chdir(clone / "elsewhere")
    test = case_tests("matmul", clone / "matmul.cu", backend="emulator")
    monkeypatch.chdir(clone)
    with pytest.raises(pytest.fail.Exception, match="never written"):
        test(load_assignment("bundled:matmul").spec.groups[0].name, 0)


def test_new_prints_a_command_that_means_the_new_folder(tmp_path):
    assert "grader validate ./reduce" in run_grader("new", "reduce", cwd=tmp_path).stdout
