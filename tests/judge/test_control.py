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
from tests.support import DOUBLING, grade, run_grader, twice, write_assignment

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


SOLVED = {"solution/twice.cu": USES_HEADER}


def built_with(folder, files, source, **changes):
    solution = "solution" if any(name.startswith("solution/") for name in files) else None
    return grade(lab(folder, files, solution=solution, **changes), source)


@pytest.mark.parametrize(
    ("files", "source"),
    [
        ({"provided/util.h": "int fine;"} | SOLVED, "#define fine 3\n" + USES_HEADER),
        ({"provided/util.h": "real half_of(real x);"}, "typedef float real;\n" + USES_HEADER + "oops"),
        ({"provided/util.h": "#define TWO(x) (2 * (x))"}, USES_HEADER.replace("2 * x[i]", "TWO(z[i])")),
        (
            {"provided/util.h": "FILE* log_of();", "provided/a.txt": "text"},
            USES_HEADER + '// include "a.txt"\noops',
        ),
        ({"starter/twice.cu": twice("")}, twice().replace("twice", "double_it").replace("float* y", "int y")),
        ({"starter/twice.cu": twice("")}, '#include "mine.h"\n' + twice()),
    ],
)
def test_a_students_own_error_stays_theirs(tmp_path, files, source):
    result = built_with(tmp_path, files, source)
    assert (result.score, result.unchecked_points) == (0, 0)


@pytest.mark.parametrize(
    ("files", "value"),
    [
        ({"provided/util.h": "#define TWO(x) (2 * (x)\n"} | SOLVED, "TWO(x[i])"),
        ({"provided/util.h": "#define TWO(x) (factr * (x))\n"} | SOLVED, "TWO(x[i])"),
        (
            {"provided/util.h": "template <class T> __device__ T two(T x) { return x.v; }"} | SOLVED,
            "two(x[i])",
        ),
        ({"provided/util.h": "real half_of(real x);"}, "2 * x[i]"),
        ({"Provided/util.h": "", "starter/twice.cu": USES_HEADER.replace("2 *", "")}, "2 * x[i]"),
    ],
)
def test_an_error_that_may_be_the_assignments_leaves_that_student_open(tmp_path, files, value):
    result = built_with(tmp_path, files, USES_HEADER.replace("2 * x[i]", value))
    (group,) = result.groups
    assert (result.unchecked_points, group.unchecked) == (100, "provided")
    assert result.findings[0].message in group.note


def test_a_kernel_that_the_starter_names_otherwise_is_left_open(tmp_path):
    as_given = twice().replace("twice", "double_it")
    result = built_with(tmp_path, {"starter/twice.cu": twice("").replace("twice", "double_it")}, as_given)
    assert result.unchecked_points == 100


def test_a_header_in_a_folder_that_the_sandbox_hides_is_left_open(tmp_path):
    write(tmp_path, {"elsewhere/util.h": ""})
    assert (
        built_with(tmp_path / "lab", {}, USES_HEADER, flags=[f"-I{tmp_path}/elsewhere"]).unchecked_points
        == 100
    )


@pytest.mark.parametrize(("helper", "left_open"), [("gold", 100), ("mine", 0)])
def test_a_declared_function_that_nobody_defines(tmp_path, helper, left_open):
    files = {
        "provided/lab.h": "float gold(float), mine(float);",
        "starter/twice.cu": "float mine(float x) { }",
    }
    reference = {"file": "reference.cu", "kernel": "twice", "launch": DOUBLING["launch"]}
    source = f'#include "lab.h"\nvoid twice(float* x, float* y, int n) {{ y[0] = {helper}(x[0]); }}'
    result = built_with(
        tmp_path, files, source, kernel=None, launch=None, function="twice", reference=reference
    )
    assert (result.score, result.unchecked_points) == (0, left_open)


def test_a_header_of_the_starter_that_is_not_asked_for_is_supplied(tmp_path):
    files = {"starter/util.h": "#define TWO 2", "starter/twice.cu": twice("")}
    assert built_with(tmp_path, files, USES_HEADER.replace("2 *", "TWO *")).score == 100


def test_a_header_that_waits_for_the_students_value_does_not_stop_the_class(tmp_path):
    files = {
        "provided/util.h": "__device__ int table[TILE];",
        "starter/twice.cu": "// Define TILE.\n" + USES_HEADER,
    }
    with Judge(lab(tmp_path, files), Options(backend="emulator")) as judge:
        judge.vouch_for_all()
        assert (
            judge.grade(Submission(files={"twice.cu": f"#define TILE 4\n{USES_HEADER}".encode()})).score
            == 100
        )


def test_a_launch_that_no_kernel_could_have_grades_nobody(tmp_path):
    reference = {"file": "reference.cu", "launch": DOUBLING["launch"]}
    with pytest.raises(ControlError, match=r"no kernel can be launched .* 2048"):
        built_with(tmp_path, {}, twice(), launch={"block": 2048, "grid": 1}, reference=reference)


def test_a_comparison_that_accepts_nothing_grades_nobody(tmp_path):
    x, y, n = DOUBLING["args"]
    with pytest.raises(ControlError, match="rejects the reference's output"):
        built_with(
            tmp_path, {"a.py": "def f(*_): return ''"}, twice(), args=[x, y | {"compare": "a.py:f"}, n]
        )


@pytest.mark.parametrize(("source", "is_told"), [(WRONG, True), (twice(), False)])
def test_the_instructor_is_told_of_a_group_that_no_code_has_passed(tmp_path, source, is_told):
    write_assignment(tmp_path / "lab")
    write(tmp_path / "class", {"ann/twice.cu": WRONG, "bo/twice.cu": source})
    finished = run_grader("grade", "lab", "class", "--out=out", "--backend=emulator", cwd=tmp_path)
    assert ("Nobody passed All" in finished.stdout + finished.stderr) == is_told


def test_a_results_folder_in_the_handout_is_not_packed(tmp_path):
    lab(tmp_path / "lab", {"handout/grades/private/secret-seed": "7\n"})
    finished = run_grader("pack", "lab", cwd=tmp_path)
    assert finished.returncode == 2 and "secret seed, in handout/grades/" in finished.stderr


@pytest.mark.parametrize(
    ("comment", "encoding"), [("成功", "big5"), ("合計の機能", "shift_jis"), ("合計の機能", "gbk")]
)
def test_a_comment_in_a_double_byte_encoding_swallows_no_line(tmp_path, comment, encoding):
    source = twice(f"// {comment}\r\n if (i < n) y[i] = 2 * x[i];").encode(encoding)
    with Judge(write_assignment(tmp_path), Options(backend="emulator", explain=False)) as judge:
        assert judge.grade(Submission(files={"twice.cu": source})).score == 100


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
