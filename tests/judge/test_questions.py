"""answers.yaml as students write it, and the formulas that it is checked against."""

import pytest

from grader import metrics
from grader.counters import Counts, HostCounts, LaunchRecord, ThreadPeaks
from grader.intake import Submission
from grader.judge.questions import Answers, UnclearAnswer, read_number, work_out
from grader.spec.expressions import ExpressionError
from grader.spec.loader import load_assignment
from grader.spec.models import Question

SIMPLE = load_assignment("matmul-simple")
LOADS, RATIO = SIMPLE.spec.questions


def answers(text):
    return Answers(
        SIMPLE, Submission(files={"answers.yaml": text.encode() if isinstance(text, str) else text})
    )


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("16", 16),
        ("Sixteen, that is 16 times.", 16),
        ("only once", 1),
        ("33/32", 33 / 32),
        ("1 : 16", 1 / 16),
        ("1 to 1", 1),
        ("32 loads / 32 operations", 1),
        ("(32 + 1)/32 = 1.03", 1.03),
        ("0.263 ms + 0.113 ms \N{ALMOST EQUAL TO} 0.376 ms", 0.376),
        ("0.375 ms (for 1024 threads)", 0.375),
        ("~0.375ms at n = 1024", 0.375),
        ("0,375", 0.375),
        ("375 \N{MICRO SIGN}s", 0.375),
        ("3.75e-4 seconds", 0.375),
        ("3.75 x 10^-4 s", 0.375),
        ("\N{MINUS SIGN}2", -2),
        ("3.75 x 10⁻⁴ s", 0.375),
    ],
)
def test_a_number_is_read_as_it_was_meant(text, number):
    assert read_number(text, "ms") == pytest.approx(number)


@pytest.mark.parametrize(
    "text", ["1 or 16", "1/0", "1e999", "many", "1,024", "8 - 16", "2⁴", "1 2 3 " * 1000]
)
def test_an_unclear_number_is_not_guessed(text):
    with pytest.raises(UnclearAnswer):
        read_number(text, "")


@pytest.mark.parametrize(
    "text",
    [
        "loads: 16\nratio: 1:1\n",
        "\N{BYTE ORDER MARK}LOADS : '16'\r\n\r\nRatio:\t1.0 # 32 / 32\r\n",
        '{"loads": 16, "ratio": 1}',
        "loads:16\nratio:1\n",
        "loads = 16\nratio = 1",
        "My answers\n\nloads: 16\nratio: 1\n",
        "- loads: 16\n- ratio: 1\n",
        "why: because: it is\nloads: |\n  16\n\nratio: 1 # note\n",
        "loads:\nratio:\nloads: 16\nratio: 1\n",
    ],
)
def test_answers_are_found_however_the_file_was_typed(text):
    given = answers(text)
    assert (given.check(LOADS, [16]), given.check(RATIO, [33 / 32, 1])) == (None, None)


@pytest.mark.parametrize(
    ("text", "message", "line"),
    [
        ("ratio: 1\nloads: 17\n", "17, is not right", 2),
        ("x:y\n\nloads: 17\n", "17, is not right", 3),
        ("loads:\n", "unanswered", 1),
        ("ratio: 1\n", "add a line `loads: ...`", None),
        ("16\n1\n", "should hold lines of `name: answer`", None),
        ("loads: 16\nloads: 1\n", "two answers", 2),
        ("loads: 16\n".encode("utf-32"), "not plain text", None),
        ("loads: [1, 16]\n", "should be one number", 1),
    ],
)
def test_a_wrong_answer_says_why_and_where(text, message, line):
    found = answers(text).check(LOADS, [16])
    assert (found.kind, message in found.message, found.line) == ("wrong-answer", True, line)


@pytest.mark.parametrize("others", ["", "not: valid: YAML\n"], ids=["yaml", "by line"])
@pytest.mark.parametrize(
    "text", ["010", "1:2", "1.10", "1e3", "no", "null", "2025-13-45", "&x is one", "! 16", '"a" or "b"']
)
def test_an_answer_is_its_text(text, others):
    assert answers(f"{others}loads: {text}\r\n").answer(LOADS).given == text


@pytest.mark.parametrize("others", ["", "not: valid: YAML\n"], ids=["yaml", "by line"])
@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("I used #pragma unroll\n# The next question", "I used #pragma unroll"),
        (
            "|-\n  With\n  #pragma unroll\n  on loop #2\n# The next question",
            "With\n#pragma unroll\non loop #2",
        ),
        ("first\nloads: second", "first\n\nsecond"),
        ("# Write here", None),
    ],
)
def test_whoever_marks_an_answer_sees_all_of_it(written, shown, others):
    question = Question(name="loads", text="Why?", points=1)
    assert answers(f"{others}loads: {written}\n").answer(question).given == shown


def test_a_missing_file_is_named():
    assert "there is no answers.yaml" in Answers(SIMPLE, Submission(files={})).check(LOADS, [16]).message


def test_written_answers_and_documents_are_listed():
    assignment = load_assignment("matmul-dynamic")
    plot, _, naive, _ = assignment.spec.questions
    files = {"HW05/answers.yaml": b"against_naive: |\n  Faster:\n  fewer loads.\n"}
    given = Answers(assignment, Submission(files=files, others={"HW05/Task2.PDF": 9, "notes.docx": 9}))
    assert given.answer(naive).given == "Faster:\nfewer loads."
    assert given.answer(plot).documents == ("HW05/Task2.PDF",)


def test_the_matvec_model_gives_the_textbook_times():
    (question,) = load_assignment("matvec-shared").spec.questions
    peaks = ThreadPeaks(global_loads=1025, global_stores=1, shared_loads=1024, shared_stores=1)
    launch = LaunchRecord("matvec", (1, 1, 1), (1024, 1, 1), 4096, 0, Counts(), per_thread=peaks)
    host = HostCounts(bytes_to_device=4 * 1024 * 1025, bytes_to_host=4 * 1024)
    working, right = work_out(question, metrics.namespace([launch], host, []))
    assert right == pytest.approx([0.3755, 0.3575], abs=1e-4)
    assert working["kernel_ms"] == pytest.approx(0.11285)
    with pytest.raises(ExpressionError):
        work_out(question, metrics.namespace([], HostCounts(), []))
