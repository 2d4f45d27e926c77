import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.backends.records import poison
from grader.judge.compare import compare_elements
from grader.judge.tolerance import Allowance, default_allowance

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def judged(terms, summed, whole=False):
    exact = terms.astype(np.longdouble).sum(axis=1).astype(terms.dtype)
    magnitude = float(np.abs(terms).sum(axis=1, dtype=np.float64).max())
    return default_allowance(terms.dtype.name, terms.shape[1], magnitude, whole).error(exact, summed)


@seeded
@given(st.integers(0, 999), st.integers(1, 4096), st.sampled_from([-1, 0]), st.sampled_from([1e-20, 1, 1e12]))
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_sum_in_any_usual_order_passes_with_room_to_spare(dtype, seed, count, low, scale):
    terms = (np.random.default_rng(seed).uniform(low, 1, (64, count)) * scale).astype(dtype)
    for summed in (terms.cumsum(axis=1)[:, -1], terms[:, ::-1].cumsum(axis=1)[:, -1], terms.sum(axis=1)):
        assert judged(terms, summed).max() < 0.5


@seeded
@given(st.integers(0, 999), st.integers(2, 4096))
def test_a_dropped_term_and_lost_precision_fail(seed, count):
    terms = np.random.default_rng(seed).uniform(-1, 1, (64, count))
    single = terms.astype("float32")
    assert judged(single, single[:, :-1].sum(axis=1)).max() > 1
    assert judged(single, single.astype("float16").sum(axis=1, dtype="float32")).max() > 1
    assert judged(terms, single.sum(axis=1, dtype="float64")).max() > 1


def test_whole_numbers_expose_one_missing_term_in_a_million():
    terms = np.random.default_rng(0).integers(-8, 9, (1, 1_000_003)).astype("float32")
    assert judged(terms, terms.sum(axis=1), whole=True).max() == 0
    assert judged(terms, terms.sum(axis=1) + 1, whole=True).max() > 1


def test_nan_never_passes_and_integers_are_exact():
    assert Allowance(1e30, 1e30).error(np.ones(1), np.array([np.nan]))[0] == np.inf
    assert Allowance().error(np.array([2**62]), np.array([2**62 + 1]))[0] == np.inf


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32", "uint8"])
def test_unwritten_elements_are_told_from_wrong_ones(dtype):
    actual = np.array([[1, 7], [1, poison(dtype)]], dtype)
    found = compare_elements("y", np.ones((2, 2), dtype), actual, Allowance()).findings
    assert {(it.kind, it.message.split()[0]) for it in found} == {
        ("wrong-output", "y[0][1]"),
        ("unwritten-output", "y[1][1]"),
    }
