import math

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.judge.evidence import gather
from grader.report import student
from grader.result.evidence import Evidence
from grader.result.model import Cause
from tests.report.samples import evidence_of, mixed_evidence, scored


def test_the_picture_tells_four_states_apart():
    found = mixed_evidence((2, 4))
    assert found.picture.rows == ("x~.?", "...?")
    assert found.counts == (4, 1, 1, 2)


def test_a_tiny_case_has_tables_with_enough_digits_to_show_the_difference():
    found = evidence_of(
        np.array([[1.0, 2.0, 3.0]]), np.array([[1.0, 2.00002, np.nan]]), inputs={"A": np.array([2**60])}
    )
    assert found.expected.rows == (("1", "2", "3"),)
    assert found.actual.rows == (("1", "2.00002", "unset"),)
    assert found.inputs[0].rows == ((str(2**60),),)


def test_a_right_element_reads_the_same_on_both_sides():
    found = evidence_of(np.array([1.0, 2.0]), np.array([1.0000001, 3.0]))
    assert found.actual.rows == (("1", "3"),)


def test_one_wrong_element_of_millions_is_drawn_and_listed():
    expected = np.ones((1500, 2001), "f4")
    actual = expected.copy()
    actual[1499, 2000], actual[0, 0] = 3, 2
    found = evidence_of(expected, actual)
    assert [(element.index, round(element.error)) for element in found.worst] == [
        ((1499, 2000), 200_000),
        ((0, 0), 100_000),
    ]
    assert found.picture.rows[-1][-1] == "x"
    assert "".join(found.picture.rows).count("x") == 2
    assert len(msgspec.json.encode(found)) < 8000


def test_of_more_than_two_axes_the_worst_plane_is_drawn():
    actual = np.zeros((3, 4, 5, 6))
    actual[2, 1, 0] = actual[0, 0, 0, 0] = 1
    picture = evidence_of(np.zeros_like(actual), actual).picture
    assert (picture.plane, picture.rows[0]) == ((2, 1), "xxxxxx")


def test_a_vector_is_wrapped_at_whole_blocks():
    picture = mixed_evidence((70,), (32,)).picture
    assert picture.rows == ("x~" + "." * 62, ".....?")


@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(
    shape=st.lists(st.sampled_from([1, 2, 3, 17, 75, 1031]), max_size=4).filter(
        lambda s: math.prod(s) < 10**5
    ),
    dtype=st.sampled_from(["f2", "f4", "f8", "i1", "u4", "i8", "u8", "?"]),
    tile=st.lists(st.sampled_from([1, 7, 16, 97, 1024]), max_size=3),
    share=st.sampled_from([0, 0.01, 0.5, 1]),
    bad=st.sampled_from([2.0, np.inf, np.nan]),
)
def test_any_output_gives_evidence_that_can_be_stored_and_drawn(shape, dtype, tile, share, bad):
    random = np.random.default_rng(0)
    expected, actual = (np.asarray(random.integers(0, 100, shape)).astype(dtype) for _ in range(2))
    error = np.where(random.random(shape) < share, bad, 0.0)
    inputs = {"A": expected, "empty": np.zeros((0, 3)), "long": np.ones((*shape, 3), dtype)}
    found = gather(
        "C", expected, actual, error, np.zeros(shape, bool), inputs, tuple(tile), None, [({}, False)], {}
    )
    assert sum(found.counts[1:]) == np.count_nonzero(error)
    assert msgspec.json.decode(msgspec.json.encode(found), type=Evidence) == found
    html = student.render(
        msgspec.structs.replace(scored(0), findings=(Cause("wrong-output", "", evidence=found),))
    )
    assert ('class="evidence"' in html) == bool(np.count_nonzero(error))


def pattern_of(found):
    return found.diagnosis and found.diagnosis.pattern


@pytest.mark.parametrize(
    ("covered", "pattern"), [((32, 32), "grid"), ((48, 48), "partial-tile"), ((16, 16), "partial-tile")]
)
def test_the_grid_is_blamed_only_for_exactly_what_it_leaves_out(covered, pattern):
    expected = np.random.default_rng(0).random((40, 35))
    actual = np.full_like(expected, np.nan)
    actual[:32, :32] = expected[:32, :32]
    assert pattern_of(evidence_of(expected, actual, covered=covered)) == pattern


def test_a_long_sum_that_drops_its_tail_is_not_called_imprecise():
    values = np.random.default_rng(0).integers(1, 9, 1_000_003).astype("f4")
    expected, actual, other = (np.array(part.sum()) for part in (values, values[:-67], values[67:]))
    found = evidence_of(expected, actual, (256,), {"x": values})
    assert "only the first 999,936 of its 1,000,003 terms" in found.diagnosis.text
    assert pattern_of(evidence_of(expected, other + 1, (256,), {"x": values})) is None


def test_a_running_sum_that_merely_passes_the_wrong_value_is_no_diagnosis():
    values = np.ones(1000, "i4")
    assert pattern_of(evidence_of(np.array(1000), np.array(333), (256,), {"x": values})) is None


def test_unrelated_values_get_no_diagnosis():
    random = np.random.default_rng(0)
    for _ in range(300):
        rows, columns, length = random.integers(1, 5, 3)
        a, b = random.uniform(-1, 1, (rows, length)), random.uniform(-1, 1, (length, columns))
        assert (
            pattern_of(
                evidence_of(a @ b, a @ b + random.uniform(0.05, 1, (rows, columns)), inputs={"A": a, "B": b})
            )
            is None
        )
