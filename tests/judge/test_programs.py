"""The verdict on what a program printed and wrote. Nothing is built or run."""

from pathlib import Path

import numpy as np
import pytest

from grader.backends.records import Execution
from grader.cases.plan import case_at
from grader.judge.programs import ProgramJudge, program_call
from grader.judge.reference import Measures
from grader.judge.samples import Sample
from grader.sandbox import Sandbox
from grader.spec.loader import load_assignment
from tests.support import write_assignment

A, B = np.random.default_rng(0).uniform(-1, 1, (2, 5, 5))
C = A @ B
PRODUCT = Sample(Path("product"), {"A": A, "B": B}, {"C": C}, Measures(magnitudes={"C": 3.0}))
NO_DATA = Sample(Path("none"), {}, {}, Measures())


def text(values, style="%.17g", gap=" "):
    return "".join(gap.join(style % value for value in row) + "\n" for row in values)


def judge(assignment, part, shape, sample, stdout="", **execution):
    assignment = load_assignment(assignment) if isinstance(assignment, str) else assignment
    ran = Execution(True, stdout=stdout.encode(), **execution)
    return (
        ProgramJudge(assignment, case_at(assignment, part, shape, 0), sample, ran, Sandbox()).judge().findings
    )


def product(stdout, part="host", **execution):
    return judge("matmul-double", part, {"n": 5}, PRODUCT, stdout, **execution)


def kinds(findings):
    return [found.kind for found in findings]


def labelled(values, style="%.17g"):
    rows = (f"Row {row}: {text([values[row]], style, ', ')}\n" for row in range(len(values)))
    return f"Enter two 5 x 5 matrices\n{''.join(rows)}Done in 1.5 s\n"


LAYOUTS = {
    "plain": text,
    "a time after": lambda values, style: text(values, style) + "Time: 0.25 ms\n",
    "the inputs echoed": lambda values, style: (
        f"A\n{text(A, style)}B\n{text(B, style)}C\n{text(values, style)}"
    ),
    "labelled rows": labelled,
    "indices": lambda values, style: "".join(
        f"C({i},{j}) = {style % v} " for (i, j), v in np.ndenumerate(values)
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_verdict_does_not_depend_on_the_layout(layout):
    one_wrong = C.copy()
    one_wrong[3, 2] += 1e-3
    assert not product(layout(C, "%.17g"))
    assert not product(layout(C, "%.16e"))
    assert kinds(product(layout(C.astype(np.float32), "%.17g"))) == ["wrong-output"]
    assert kinds(product(layout(C.T, "%.17g"))) == ["wrong-output"]
    assert product(layout(one_wrong, "%.17g"))[0].message.startswith("C[3][2] is")
    for style in ("%g", "%f"):
        (found,) = product(layout(C, style))
        assert (found.kind, "with 6 digits" in found.message) == ("output-format", True)


@pytest.mark.parametrize("stdout", ["", "Test PASSED\n", text(C[:4])])
def test_too_few_numbers_are_counted(stdout):
    (found,) = product(stdout)
    assert (found.kind, "should hold 25" in found.message) == ("output-format", True)


def test_nan_never_passes():
    assert kinds(product(text(C * np.nan))) == ["wrong-output"]


def test_a_failing_status_is_the_only_finding_and_quotes_stderr():
    (found,) = product("", exit_status=3, stderr=b"no memory\n")
    assert (found.kind, found.detail) == ("crash", "no memory")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (("5\n" + text(A) + text(B)).encode(), []),
        (A.tobytes() + B.tobytes(), []),
        (B.tobytes() + A.tobytes(), ["wrong-output", "wrong-output"]),
        (text(A).encode(), ["output-format"]),
        ((text(A, "%f") + text(B, "%f")).encode(), ["output-format", "output-format"]),
        (None, ["output-format"]),
    ],
    ids=["text", "binary", "swapped", "half", "rounded", "missing"],
)
def test_files_are_checked(data, expected):
    files = {"result-file": text(C).encode()} | ({} if data is None else {"data-file": data})
    assert kinds(product(text(C), "hybrid", files=files)) == expected


def test_inputs_are_written_so_that_they_read_back_exactly():
    assignment = load_assignment("matmul-double")
    call = program_call(
        assignment.parts["hybrid"].program, case_at(assignment, "hybrid", {"n": 5}, 0), PRODUCT
    )
    assert (call.argv, call.collect) == (("5", "data-file", "result-file"), ("data-file", "result-file"))
    assert np.array_equal(np.loadtxt(call.stdin, encoding="utf-8"), np.vstack([A, B]))


def task1(stdout, called=True, N=64):
    call = {"outputs": {"sum": np.array(-17, np.int32)}, "scalars": {"N": N, "threads_per_block": 1024}}
    return judge("reduce", "task1", {"N": 64}, NO_DATA, stdout, **(call if called else {}))


@pytest.mark.parametrize(
    ("stdout", "expected"),
    [
        ("-17\n0.25\n", []),
        ("Sum of 64 values: -17\n\ntime = 2.5e-01ms", []),
        ("pass 1\n" * 20_000 + "-17 0.25", []),
        ("64\n0.25\n", ["wrong-output"]),
        ("-17\n", ["output-format"]),
        ("-17\n-1\n", ["wrong-output"]),
        ("0.25\n-17\n", ["wrong-output", "wrong-output"]),
    ],
    ids=["plain", "labels", "chatter", "made up", "no time", "bad time", "swapped"],
)
def test_a_program_must_print_what_its_own_call_returned(stdout, expected):
    assert kinds(task1(stdout)) == expected


def test_the_watched_function_must_be_called_with_the_arguments_given():
    assert kinds(task1("-17 0.25", called=False)) == ["requirement"]
    assert "N = 1000, not 64" in task1("-17 0.25", N=1000)[0].message


@pytest.mark.parametrize(
    ("first", "stdout", "expected"),
    [
        (0.0149, "0.01 1.23e+06 2", []),
        (np.nan, "-nan 1234567 2", []),
        (0.0149, "0.5 1234567 2", ["wrong-output"]),
        (0.0149, "0.0149 9 2", ["wrong-output"]),
    ],
)
def test_a_programs_own_floats_need_only_be_recognisable(first, stdout, expected):
    outputs = {"C": np.array([[first, 9], [9, 1234567]], np.float32)}
    assert kinds(judge("matmul-dynamic", "task2", {"n": 2}, NO_DATA, stdout, outputs=outputs)) == expected


def test_a_watched_program_that_is_given_data_must_use_it():
    right = np.full((1, 1), 6, np.float32)
    sample = Sample(Path("given"), {}, {"P.elements": right}, Measures(magnitudes={"P.elements": 6}))
    shape = {"rows": 1, "inner": 1, "cols": 1}
    for computed, expected in ((right, []), (right + 1, ["wrong-output"])):
        found = judge(
            "matmul-tiled", "from-files", shape, sample, "Test PASSED", outputs={"P.elements": computed}
        )
        assert kinds(found) == expected


@pytest.mark.parametrize(
    ("stdout", "expected"),
    [
        ("The square of 12 is 144", []),
        ("144 in 0.31 ms", []),
        ("after 3 tries: 144", []),
        ("143 144 145", ["output-format"]),
        ("144 or maybe: 145", ["wrong-output"]),
        ("The square of 12 is 145", ["wrong-output"]),
    ],
)
def test_a_lone_whole_number_must_stand_clearly(tmp_path, stdout, expected):
    program = {"argv": ["{n}"], "expect": [{"numbers": ["n * n"]}]}
    assignment = write_assignment(
        tmp_path, kernel=None, args=None, launch=None, reference=None, dims={"n": {}}, program=program
    )
    assert kinds(judge(assignment, None, {"n": 12}, NO_DATA, stdout)) == expected
