"""Every example submission of every bundled assignment gets its expected verdict."""

import pytest

from grader.author.examples import examples_of, surprises
from grader.intake import read_submission
from grader.judge.grading import Judge
from grader.judge.options import Options
from grader.spec.loader import bundled_names, load_assignment

EXAMPLES = [
    pytest.param(assignment, example, id=f"{assignment.name}/{example.folder.name}")
    for assignment in map(load_assignment, bundled_names())
    for example in examples_of(assignment)
]


def grade(assignment, example, backend):
    options = Options(backend=backend, explain=False, timings=False, pinned_managed=True)
    with Judge(assignment, options) as judge:
        return judge.grade(read_submission(example.folder))


@pytest.mark.parametrize(("assignment", "example"), EXAMPLES)
def test_on_the_emulator(assignment, example):
    result = grade(assignment, example, "emulator")
    assert not surprises(assignment, example.expected, result), [it.message for it in result.findings]


@pytest.mark.gpu
@pytest.mark.parametrize(("assignment", "example"), EXAMPLES)
def test_with_a_gpu_at_full_size(assignment, example):
    result = grade(assignment, example, "auto")
    assert result.run.backends == ("emulator", "gpu")
    assert not surprises(assignment, example.expected, result), [it.message for it in result.findings]
