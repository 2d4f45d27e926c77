import os
import signal

import pytest

from grader.author.parallel import in_parallel
from grader.author.validation import Validation
from grader.errors import MachineError, UsageError
from grader.judge.options import Options
from grader.spec.loader import bundled_names
from tests.support import DOUBLING, run_grader, twice, write_assignment

X, Y, N = DOUBLING["args"]


def validated(folder, files=None, mutate=False, **changes):
    for name, text in ({"solution.cu": twice()} | (files or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    assignment = write_assignment(folder, solution="solution.cu", **changes)
    verdicts = Validation(assignment, Options(backend="emulator"), workers=2).verdicts(2, mutate)
    return {it.subject: f"{it.state} {it.text} {' '.join(it.details)}" for it in verdicts}


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("y[i] = 2 * x[i];", "out-of-bounds"),
        ("if (i < n) y[i] = 1 / (x[i] - x[i]);", "not finite"),
        ("if (i < n) y[0] += x[i];", "race"),
    ],
)
def test_a_faulty_reference_ends_it(tmp_path, body, problem):
    found = validated(tmp_path, reference_source=twice(body))
    assert list(found) == ["handout", "reference"] and found["reference"].startswith("FAIL")
    assert problem in found["reference"]


def test_a_wrong_solution_a_finished_starter_and_a_wrong_verdict_all_fail(tmp_path):
    files = {
        "solution.cu": twice("if (i < n && n != 3) y[i] = 2 * x[i];"),
        "starter/twice.cu": twice(),
        "README.md": "Write saxpy.cu",
        "examples/right/twice.cu": twice(),
        "examples/right/expected.yaml": "score: 10",
    }
    groups = [*DOUBLING["groups"], {"name": "Secret", "points": 1, "shapes": [{"n": 3}], "hidden": True}]
    found = validated(tmp_path, files, mutate=True, examples="examples", groups=groups)
    assert (
        found["solution"].startswith("FAIL it scores 100 of 101") and "unwritten-output" in found["solution"]
    )
    assert "never names twice.cu" in found["handout"]
    assert found["starter"].startswith("FAIL") and "mutants" not in found
    assert found["examples"].startswith("FAIL") and "right: it scores 100, not 10" in found["examples"]


@pytest.mark.parametrize(
    ("args", "shortcut"),
    [
        ([X, Y | {"tolerance": {"atol": 1.01}}, N], "a copy of x: 100"),
        ([X | {"data": "constant"}, Y, N], "zeros: 100"),
        ([X | {"data": {"kind": "constant", "value": 3}}, Y, N], "a constant: 100"),
    ],
)
def test_cases_that_need_no_work_fail(tmp_path, args, shortcut):
    found = validated(tmp_path, args=args)["shortcuts"]
    assert found.startswith("FAIL") and shortcut in found


def test_survivors_are_listed_by_line_until_they_are_caught_or_explained(tmp_path):
    files = {"solution.cu": twice("if (i < n) { float value = 2 * x[i]; y[i] = value; }")}
    aligned = [{"name": "All", "points": 100, "shapes": [{"n": 128}]}]
    found = validated(tmp_path, files, mutate=True, groups=aligned)["mutants"]
    assert found.startswith("FAIL 2 of 4 caught")
    assert "solution.cu:3: SURVIVES: twice: drop the guard i < n" in found

    files["harmless.yaml"] = (
        '"twice: drop the guard i < n": n is even\n"twice: i < n becomes i <= n": likewise'
    )
    assert validated(tmp_path, files, mutate=True, groups=aligned)["mutants"].startswith("ok 2 of 4 caught")
    found = validated(tmp_path, files, mutate=True)["mutants"]
    assert found.startswith("note 4 of 4 caught") and "no longer survives" in found

    with pytest.raises(UsageError, match="say why"):
        validated(tmp_path, {"harmless.yaml": '"twice: drop the guard i < n": REASON'})


def test_parallel_jobs_keep_their_order_and_report_their_faults():
    def refuse():
        raise UsageError("refused")

    assert list(in_parallel([lambda n=n: n for n in range(5)], 2)) == [0, 1, 2, 3, 4]
    with pytest.raises(UsageError, match="refused"):
        list(in_parallel([refuse, signal.pause], 2))
    with pytest.raises(MachineError, match="was killed"):
        list(in_parallel([lambda: os.kill(os.getpid(), signal.SIGKILL)], 2))


@pytest.mark.skipif("GRADER_SLOW_TESTS" not in os.environ, reason="takes minutes; set GRADER_SLOW_TESTS=1")
@pytest.mark.parametrize("name", bundled_names())
def test_a_bundled_assignment_passes(tmp_path, name):
    finished = run_grader("validate", name, "--backend", "emulator", cwd=tmp_path)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_a_grid_that_is_no_whole_number_is_the_authors_mistake(tmp_path):
    (tmp_path / "solution.cu").write_text(twice(), "utf-8")
    write_assignment(tmp_path, solution="solution.cu", launch={"block": 64, "grid": "(n + 63) / 64"})
    finished = run_grader("validate", tmp_path, cwd=tmp_path)
    assert finished.returncode == 2 and "use ceil(...) or //" in finished.stderr
