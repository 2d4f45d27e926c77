import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.spec.expressions import ExpressionError, evaluate, fill, names_in, whole

seeded = settings(derandomize=True, database=None, deadline=None)
ARITHMETIC = st.recursive(
    st.integers(0, 50).map(str) | st.sampled_from(["M", "N"]),
    lambda inner: st.tuples(inner, st.sampled_from(["+", "-", "*", "//", "%", "/", "<", "and"]), inner).map(
        lambda parts: "({} {} {})".format(*parts)
    ),
    max_leaves=8,
)


@seeded
@given(ARITHMETIC, st.integers(1, 99), st.integers(1, 99))
def test_arithmetic_agrees_with_python(text, m, n):
    try:
        expected = eval(text, {"M": m, "N": n})
    except ZeroDivisionError:
        with pytest.raises(ExpressionError, match="has no value"):
            evaluate(text, {"M": m, "N": n})
    else:
        assert evaluate(text, {"M": m, "N": n}) == expected


@seeded
@given(st.text("M019 ()[]*/<-.,ceil_'", max_size=14))
def test_any_text_gives_a_number_or_a_refusal(text):
    try:
        value = evaluate(text, {"M": 3})
    except ExpressionError as error:
        assert str(error)
    else:
        assert isinstance(value, int | float)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "M.real",
        "[1] * 9",
        "9 ** 9 ** 9",
        "1 << 10 ** 9",
        "(lambda: 1)()",
        "-" * 499 + "M",
        "ceil",
    ],
    ids=lambda text: text[:20],
)
def test_anything_but_modest_arithmetic_is_refused(text):
    with pytest.raises(ExpressionError):
        evaluate(text, {"M": 3})


def test_a_fraction_is_not_silently_rounded():
    assert whole("ceil(N / 16)", {"N": 17}) == 2
    with pytest.raises(ExpressionError, match="use ceil"):
        whole("N / 16", {"N": 17})


def test_names_and_templates():
    assert names_in("ceil(N / B) + M * N") == ("N", "B", "M")
    assert fill("{N / 2} and {N / 3}", {"N": 4}) == "2 and 1.333"
