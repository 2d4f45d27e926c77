import pytest
from msgspec.structs import replace

from grader.cases.plan import Case
from grader.errors import UsageError
from grader.findings import LONG_RUN, Finding
from grader.judge.precedent import settled_by, with_known_hang
from grader.judge.trial import Outcome
from grader.spec.models import Requirement
from tests.support import DOUBLING, write_assignment

RULE = Requirement(that="flops > 0", message="on the host")
SMALL = Case("", {"n": 64}, {}, {}, 0, tiles={"n": 32}, require=(RULE,))
LARGE = replace(SMALL, shape={"n": 2**30}, gpu_only=True)
UNMET = Outcome("failed", (Finding("requirement", "on the host", topic=RULE.that),))
RACE = (Finding("race", "a race"),)


def test_a_rule_that_was_never_met_fails_the_large_case():
    assert settled_by([(SMALL, UNMET)], LARGE) == UNMET
    assert settled_by([(SMALL, UNMET), (SMALL, Outcome("passed"))], LARGE) is None
    assert settled_by([(SMALL, UNMET)], replace(LARGE, require=())) is None


def test_only_a_race_in_a_like_case_is_carried_over():
    assert settled_by([(SMALL, Outcome("lucky", RACE))], LARGE).verdict == "lucky"
    assert settled_by([(SMALL, Outcome("failed", RACE))], LARGE).verdict == "failed"
    assert settled_by([(replace(SMALL, shape={"n": 65}), Outcome("failed", RACE))], LARGE) is None


def test_a_long_run_fails_only_if_its_function_hangs_in_most_cases():
    hang, right = (SMALL, Outcome("failed", (Finding("timeout", "endless"),))), (SMALL, Outcome("passed"))
    long_run = Outcome(
        "unchecked", (Finding("unsupported", "long", topic=LONG_RUN),), unchecked="unsupported"
    )
    library = replace(long_run, findings=(Finding("unsupported", "cuBLAS", topic="cuBLAS"),))
    assert with_known_hang([hang, hang, right], long_run) == hang[1]
    assert with_known_hang([hang, right], long_run) == long_run
    assert with_known_hang([hang], library) == library


def test_a_rule_that_nothing_measures_is_refused(tmp_path):
    rule = {"that": RULE.that, "message": RULE.message}
    large = {"name": "Large", "points": 1, "shapes": [{"n": 9}], "gpu_only": True, "require": [rule]}
    with pytest.raises(UsageError, match=r"groups\[1\].require\[0\]: counters come from the emulator"):
        write_assignment(tmp_path, groups=[*DOUBLING["groups"], large])
