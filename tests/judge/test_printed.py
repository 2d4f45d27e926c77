"""Reading numbers out of what programs print."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.judge import printed
from grader.judge.printed import digits_shown, readings


def first_reading(text, comment=None):
    return next(readings(text.encode(), comment)).tolist()


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("", []),
        ("1 2.5\r\n\r\n\t-3e2,4;5 ", [1, 2.5, -300, 4, 5]),
        ("+1 .5 5. 007 1E+02", [1, 0.5, 5, 7, 100]),
        ("sum=12\ntime: 0.5ms", [12, 0.5]),
        ("task1 on sm_90 gave 3.", [3]),
        ("C[0] = 1.5, C[n*n-1] = 2.5", [1.5, 2.5]),
        ("C[1][2]: 7  C(3,4)=8", [7, 8]),
        ("result[1.5, 2.5]", [1.5, 2.5]),
        ("[[1, 2], [3, 4]]", [1, 2, 3, 4]),
        ("\x1b[1;32m42\x1b[0m", [42]),
        ("-----\n1\n=====", [1]),
        ("true null information -inf", [-np.inf]),
        ("1e999", [np.inf]),
    ],
)
def test_numbers_are_found_among_words(text, numbers):
    assert first_reading(text) == numbers


def test_nan_is_a_number_so_that_it_keeps_its_place():
    assert np.isnan(first_reading("1 -nan 3")).tolist() == [False, True, False]


def test_comments_are_left_out():
    assert first_reading("# 0.0001\n1 2\n  # 3\n", "#") == [1, 2]


def test_later_readings_drop_labels_and_then_wordy_lines():
    found = [numbers.tolist() for numbers in readings(b"Row 0: 5\n6\ntook 7 s\n")]
    assert found == [[0, 5, 6, 7], [5, 6, 7], [6]]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=40),
    st.sampled_from([" ", "\n", ", ", "\t", " | "]),
    st.sampled_from(["%.17g", "%+.16e", "%30.16E"]),
)
def test_doubles_come_back_exactly_wherever_the_pieces_end(values, gap, style):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(printed, "PIECE_BYTES", 40)
        assert first_reading(gap.join(style % value for value in values)) == values


@pytest.mark.parametrize(
    ("style", "digits"), [("%g", 6), ("%.3f", 3), ("%.9g", 9), ("%.17g", None), ("%.0f", None)]
)
def test_the_precision_of_printing_is_recognised(style, digits):
    values = np.random.default_rng(0).uniform(-20, 20, 50)
    assert digits_shown(np.array([float(style % value) for value in values])) == digits
