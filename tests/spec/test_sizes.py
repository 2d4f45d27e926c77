"""A shape past the limits is refused before anything is made for it."""

import pytest

from grader.cases.plan import case_at, cases_of, relabel
from grader.errors import UsageError
from tests.support import DOUBLING, EXAMPLES, run_grader, write_assignment


def group(n, **more):
    return {"groups": [{"name": "G", "points": 1, "shapes": [{"n": n}], **more}]}


@pytest.mark.parametrize(("n", "gpu_only"), [(2**27, False), (2**33, True)])
def test_the_limit_is_on_all_arrays_together(tmp_path, n, gpu_only):
    assignment = write_assignment(tmp_path, **group(n, gpu_only=gpu_only))
    (case,) = cases_of(assignment, assignment.spec.groups[0], 0)
    assert relabel(assignment, case, f"n={n}") == case
    with pytest.raises(UsageError, match=f"n={n + 1} is too large"):
        relabel(assignment, case, f"n={n + 1}")
    with pytest.raises(UsageError, match=rf"yaml:\d+: groups\[0\]\.shapes\[0\]: n={n + 1} is too large"):
        write_assignment(tmp_path, **group([1, n + 1], gpu_only=gpu_only))


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (group("10 ** 30", hidden=True), "a dimension may be at most"),
        (group(1, also=[{"shapes": [{"n": "2 ** 30"}]}]), "also[0].shapes[0]: n=1073741824 is too large"),
        (group("2 ** BITS", defines={"BITS": [4, 30]}), "its arrays take 8 GiB"),
        ({"sweeps": [{"title": "S", "x": "n", "values": [1], "slow_values": [2**35]}]}, "slow_values[0]: n="),
        (
            {"questions": [{"name": "q", "text": "Q", "points": 1, "answer": "flops", "at": {"n": 2**30}}]},
            "questions[0].at: n=",
        ),
        (group(1, defines={name: list(range(100)) for name in "ABCDE"}), "combine to 10,000,000,000 cases"),
    ],
)
def test_every_place_that_states_a_shape_is_checked_on_loading(tmp_path, changes, said):
    with pytest.raises(UsageError) as caught:
        write_assignment(tmp_path, **changes)
    assert said in str(caught.value)


def test_a_constant_extent_counts_too(tmp_path):
    x, y, n = DOUBLING["args"]
    groups = [{"name": "G", "points": 1, "shapes": "edge"}]
    assignment = write_assignment(tmp_path, args=[x | {"shape": [2**40]}, y, n], groups=groups)
    with pytest.raises(UsageError, match="too large"):
        case_at(assignment, None, {"n": 1}, 0)


def test_the_command_refuses_a_huge_case(tmp_path):
    case = "--case=M=1000000 N=1000000 K=1000000"
    finished = run_grader("check", "matmul", EXAMPLES / "naive", case, cwd=tmp_path)
    assert (finished.returncode, "11,176 GiB. A case may take 1 GiB" in finished.stderr) == (2, True)
