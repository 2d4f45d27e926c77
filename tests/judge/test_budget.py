from pathlib import Path

from grader.backends.records import MOST_PRINTED, Execution
from grader.counters import Counts, LaunchRecord
from grader.findings import Finding
from grader.judge.budget import Budget
from grader.judge.reference import Measures
from grader.judge.samples import Sample

SAMPLE = Sample(Path(), {}, {}, Measures())
HANG = Execution(False, (Finding("timeout", ""),))
FLOOD = Execution(False, (Finding("limit", "", topic="printf"),))


def finished(instructions):
    launch = LaunchRecord("k", (1, 1, 1), (1, 1, 1), 0, 0, Counts(instructions=instructions))
    return Execution(True, launches=(launch,))


def after(*executions):
    budget = Budget()
    for execution in executions:
        budget.record(SAMPLE, execution)
    return budget


def test_repeated_hangs_shorten_the_budget_but_not_below_what_good_cases_needed():
    full = after().instructions(SAMPLE)
    assert after(HANG).instructions(SAMPLE) == full
    assert after(HANG, HANG).instructions(SAMPLE) == full // 10
    assert after(finished(full // 8), HANG, HANG).instructions(SAMPLE) == full // 2


def test_only_code_that_never_finishes_may_print_less_after_floods():
    assert after(FLOOD).printed() == after(finished(9), FLOOD, FLOOD).printed() == MOST_PRINTED
    assert after(FLOOD, FLOOD).printed() == 16 << 10


def test_only_code_that_never_finishes_may_launch_less_after_endless_launches():
    loop = Execution(False, HANG.findings, launches=finished(9).launches * 900)
    assert after(loop).launches() is after(HANG, HANG).launches() is None
    assert after(finished(9), loop, loop).launches() is None
    assert after(loop, loop).launches() == 100
