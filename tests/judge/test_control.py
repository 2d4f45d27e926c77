"""No points are lost where known-good code fails, and none are given for nothing."""

from types import SimpleNamespace

import pytest

from grader.errors import ControlError, MachineError
from grader.intake import Submission
from grader.judge import control
from grader.judge.grading import Judge
from grader.judge.options import Options
from grader.judge.trial import Trial
from grader.spec.loader import load_assignment
from tests.faults.lab import write
from tests.support import DOUBLING, errors_of, grade, run_grader, twice, write_assignment

USES_HEADER = twice(before='#include "util.h"\n')
WRONG = twice("if (i < n) y[i] = x[i];")


def lab(folder, files, **changes):
    write(folder, files)
    return write_assignment(folder, **changes)


@pytest.mark.parametrize("solution", ["solution", None])
@pytest.mark.parametrize(
    "header", ["inline int blocks(int n) { return n / 64 }\n", "struct Pair { int a, b; }\n"]
)
def test_a_slip_in_a_provided_header_grades_nobody(tmp_path, header, solution):
    lab(tmp_path / "lab", {"provided/util.h": header, "solution/twice.cu": USES_HEADER}, solution=solution)
    write(tmp_path / "class", {"ann/twice.cu": USES_HEADER, "bo/twice.cu": twice()})
    finished = run_grader("grade", "lab", "class", "--out=out", "--backend=emulator", cwd=tmp_path)
    assert finished.returncode == 2 and "nobody can be graded" in finished.stderr
    assert not (tmp_path / "out/grades.csv").exists()


def test_a_slip_in_a_linked_source_grades_nobody(tmp_path):
    parts = {"kernel": None, "launch": None, "function": "twice", "link": ["gold.cpp"]}
    reference = {"file": "reference.cu", "kernel": "twice", "launch": DOUBLING["launch"]}
    assignment = lab(tmp_path, {"provided/gold.cpp": "int gold() { return 1 }"}, reference=reference, **parts)
    with pytest.raises(ControlError, match=r"gold\.cpp does not compile"):
        grade(assignment, "void twice(float* x, float* y, int n) { while (n--) y[n] = 2 * x[n]; }")


def test_a_pack_is_refused_if_its_starter_meets_a_broken_header(tmp_path):
    lab(
        tmp_path / "lab",
        {"provided/util.h": "int a\nint b;", "starter/twice.cu": USES_HEADER.replace("2 *", "")},
    )
    finished = run_grader("pack", "lab", cwd=tmp_path)
    assert finished.returncode == 2 and "util.h" in finished.stderr and not (tmp_path / "lab.zip").exists()


@pytest.mark.parametrize(
    ("provided", "source"),
    [
        ({"util.h": "int fine;"}, "#define fine 3\n" + USES_HEADER),
        ({"util.h": "real half_of(real x);"}, "typedef float real;\n" + USES_HEADER + "oops"),
        ({"base.h": "typedef float real;", "util.h": "real half_of(real x);"}, USES_HEADER),
        (
            {"util.h": "FILE* open_log();", "data.txt": "not code"},
            USES_HEADER + '// include "data.txt"\noops',
        ),
    ],
)
def test_a_students_own_compile_error_stays_theirs(tmp_path, provided, source):
    result = grade(lab(tmp_path, {f"provided/{name}": text for name, text in provided.items()}), source)
    assert (result.score, result.unchecked_points, errors_of(result)) == (0, 0, ["compile-error"])


def test_a_model_solution_that_fails_stops_only_grades_below_full_marks(tmp_path):
    assignment = lab(tmp_path, {"solution/twice.cu": twice("y[i] = 2 * x[i];")}, solution="solution")
    assert grade(assignment, twice()).score == 100
    with pytest.raises(ControlError, match=r"model solution fails at n=1: twice\.cu:3: out-of-bounds"):
        grade(assignment, WRONG)


@pytest.mark.parametrize("solution", ["solution", None])
def test_a_machine_on_which_all_code_fails_is_not_the_assignments_fault(tmp_path, monkeypatch, solution):
    assignment = lab(tmp_path, {"solution/twice.cu": twice()}, solution=solution, flags=[f"-DOWN_{solution}"])
    with Judge(assignment, Options(backend="emulator", explain=False)) as judge:
        judge.prepare()
        real = judge.machine.run

        def scrambled(job, on_gpu):
            execution = real(job, on_gpu)
            execution.outputs.update({name: it + 1 for name, it in execution.outputs.items()})
            return execution

        monkeypatch.setattr(judge.machine, "run", scrambled)
        with pytest.raises(MachineError, match="the grader's own kernel fails on the emulator"):
            judge.grade(Submission(files={"twice.cu": twice().encode()}))


def test_the_control_runs_once_for_each_assignment_and_machine(tmp_path, monkeypatch):
    runs = []
    monkeypatch.setattr(control, "Trial", lambda *given: runs.append(1) or Trial(*given))
    assignment = lab(tmp_path, {"solution/twice.cu": twice(before=f"// {tmp_path}\n")}, solution="solution")
    assert [grade(assignment, WRONG).score, grade(assignment, WRONG).score, len(runs)] == [0, 0, 1]
    monkeypatch.setattr(control, "os", SimpleNamespace(uname=lambda: ("another machine",)))
    assert [grade(load_assignment(str(tmp_path)), WRONG).score, len(runs)] == [0, 2]


IN_PLACE = [{**DOUBLING["args"][0]}, {**DOUBLING["args"][1], "role": "inout"}, DOUBLING["args"][2]]


@pytest.mark.parametrize("command", [("grade", "lab", "class", "--out=out"), ("pack", "lab")])
def test_points_for_doing_nothing_are_refused(tmp_path, command):
    write_assignment(tmp_path / "lab", twice("if (i > n + 64) y[i] = 2 * x[i];"), args=IN_PLACE)
    write(tmp_path / "class", {"ann/twice.cu": twice("")})
    finished = run_grader(*command, cwd=tmp_path)
    assert finished.returncode == 2 and "does nothing earns 100 points, in `All`" in finished.stderr


def test_a_few_cases_with_nothing_to_change_are_allowed(tmp_path):
    assignment = write_assignment(tmp_path, twice("if (i < n && n > 1) y[i] = 2 * x[i];"), args=IN_PLACE)
    with Judge(assignment, Options(backend="emulator")) as judge:
        judge.vouch_for_all()
        assert judge.grade(Submission(files={"twice.cu": twice("").encode()})).score == 25
