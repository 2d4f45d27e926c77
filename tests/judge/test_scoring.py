import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.result.model import CaseResult, GroupResult, Provenance, Result
from grader.result.scoring import exit_status, score
from grader.spec.models import Group, Spec

RUN = Provenance("0", "a", "", "", 0, "", ("emulator",))
VERDICTS = st.lists(st.sampled_from(["passed", "lucky", "failed", "unchecked"]), min_size=1, max_size=6)


def scored(*groups):
    """Each group is its points, its credit, its verdicts, and why some are unchecked."""
    spec = Spec(
        title="t", groups=[Group(name=str(n), points=it[0], credit=it[1]) for n, it in enumerate(groups)]
    )
    lines = (
        GroupResult(str(n), tuple(CaseResult("", verdict) for verdict in verdicts), unchecked=why)
        for n, (_, _, verdicts, why) in enumerate(groups)
    )
    return score(Result(title="", groups=tuple(lines), run=RUN), spec)


@pytest.mark.parametrize(
    ("credit", "verdicts", "points", "unchecked"),
    [
        ("proportional", "passed lucky failed unchecked", 15, 10),
        ("all", "passed lucky", 20, 0),
        ("all", "passed unchecked", 0, 40),
        ("all", "lucky unchecked", 0, 20),
        ("all", "failed unchecked", 0, 0),
        ("all", "", 0, 40),
    ],
)
def test_shares(credit, verdicts, points, unchecked):
    result = scored((40, credit, verdicts.split(), "unsupported"))
    assert (result.score, result.unchecked_points, result.max_score) == (points, unchecked, 40)


@settings(derandomize=True, database=None, deadline=None)
@given(VERDICTS, st.sampled_from(["all", "proportional"]), st.integers(0, 100))
def test_unchecked_points_are_exactly_what_is_still_open(verdicts, credit, points):
    def settled(verdict):
        return scored((points, credit, [verdict if it == "unchecked" else it for it in verdicts], None)).score

    result = scored((points, credit, verdicts, "unsupported"))
    assert result.score == settled("failed")
    assert result.score + result.unchecked_points == pytest.approx(settled("passed"), abs=1e-3)


@pytest.mark.parametrize(
    ("first", "why", "options", "status"),
    [
        ("passed", "gpu-only", {}, 0),
        ("passed", "hidden", {"strict": True}, 0),
        ("passed", "gpu-only", {"strict": True}, 3),
        ("passed", "unsupported", {}, 3),
        ("failed", "unsupported", {}, 1),
        ("lucky", "manual", {}, 1),
        ("lucky", "manual", {"min_percent": 50}, 0),
        ("lucky", "manual", {"min_percent": 51}, 1),
    ],
)
def test_exit_status(first, why, options, status):
    assert exit_status(scored((60, "all", [first], None), (40, "all", [], why)), **options) == status
