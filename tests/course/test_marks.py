import csv

import pytest
from msgspec.structs import replace

from grader.course.grades import Grading, grades_csv, rubric_of
from grader.course.jobs import Fault
from grader.course.marks import Awaited, MarksReader, add_awaited, open_marks
from grader.course.students import Student
from grader.errors import UsageError
from grader.report.student import render
from grader.result.model import Answer, CaseResult, GroupResult, Provenance, Result
from grader.spec.loader import load_assignment
from grader.spec.models import Group, Question
from tests.course.people import CANVAS, saved, students

HEADER = "student,item,points,comment\n"
ANN, BO, ABSENT = "leeann_3141", "diazbo_3142", Student("zed", "=Zed()", None)
MEASURED = Result(
    title="",
    groups=(
        GroupResult("Small", (CaseResult("a", "passed"), CaseResult("b", "failed"))),
        GroupResult("Large", unchecked="gpu-only"),
        GroupResult(
            "why", (CaseResult("why", "unchecked"),), unchecked="manual", answer=Answer("Why?", "=1+1")
        ),
    ),
    run=Provenance("0", "", "", "", 0, "", ("emulator",)),
)


@pytest.fixture
def grades(tmp_path):
    matmul = load_assignment("matmul")
    spec = replace(
        matmul.spec,
        groups=[Group(name="Small", points=40), Group(name="Large", points=50, gpu_only=True)],
        questions=[Question(name="why", text="Why?", points=10)],
    )
    everyone = [*students(tmp_path, CANVAS), ABSENT]

    def grades(text, measured=MEASURED, without_gpu=True, absent_zero=False, encoding="utf-8"):
        rubric = rubric_of(spec, without_gpu)
        reader = MarksReader(everyone, rubric)
        reader.read(open_marks(saved(tmp_path, text, encoding)))
        grading = Grading(replace(matmul, spec=spec), rubric, reader.marks, absent_zero)
        return {it.id: grading.grade(it, measured if it.entry else None) for it in everyone}

    return grades


@pytest.mark.parametrize(
    ("rows", "status", "score"),
    [
        ("", "incomplete", 20),
        (f"{ANN},why,,good", "incomplete", 20),
        (f"{ANN},why,0,", "graded", 20),
        ('3141,WHY,"7,5",', "graded", 27.5),
        (f"Ann Lee,why,50%,\n{ANN},small,40,", "graded", 45),
        (f"{ANN},why,10,\n{ANN},late,10%,\n{ANN},late,10%,", "graded", 25),
        (f"{ANN},why,10,\n{ANN},late,-3,\n{ANN},penalty,2,\n{ANN},bonus,1,", "graded", 26),
        (f"{ANN},why,0,\n{ANN},late,100%,", "graded", 0),
        (f"{ANN},total,42,\nsomebody who left,why,,", "graded", 42),
    ],
)
def test_marks_change_one_students_score(grades, rows, status, score):
    everyone = grades(HEADER + rows)
    assert (everyone[ANN].summary.status, everyone[ANN].result.score) == (status, score)
    assert (everyone[BO].summary.status, everyone[BO].result.score) == ("incomplete", 20)


def test_the_report_shows_them_as_text(grades):
    rows = f"{ANN},why,7,<b>Clear</b>\n{ANN},late,10%,Two days\n{ANN},,,Well done"
    page = render(grades(HEADER + rows)[ANN].result)
    for words in ("&lt;b&gt;Clear", "Late penalty, 10% of 50. Two days", "Well done"):
        assert words in page


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"{HEADER}leeann_3151,why,1,", f":2: there is no student .* Did you mean {ANN}"),
        (f"{HEADER}{ANN},smal,1,", "Did you mean `Small`"),
        (f"{HEADER}{ANN},why,11,", "not between 0 and the 10"),
        (f"{HEADER}{ANN},why,-1,", "not between"),
        (f"{HEADER}{ANN},why,nan,", "not a number"),
        (f'{HEADER}{ANN},why,"1,250",', "1.250 or 1250"),
        (f"{HEADER}{ANN},,3,", "points need an item"),
        (f"{HEADER}{ANN},why,1,\n\n3141,why,2,", r":4: .* two marks for why, here and at .*:2"),
        (f"{HEADER}{ANN},total,1,\n{ANN},late,2,", "both a final total"),
        (f"student,late,comment\n{ANN},5,", "'late' would not be read"),
        (f"student,item,points,why\n{ANN},total,0,Nothing was handed in.", "has handed in work since"),
        (f"{ANN},why,1,", "has no header"),
    ],
)
def test_a_doubtful_mark_is_refused(grades, text, said):
    with pytest.raises(UsageError, match=said):
        grades(text)


def table(everyone, rubric):
    text = grades_csv([grade.summary for grade in everyone.values()], dict.fromkeys(rubric, 25.0))
    return text.decode().splitlines()


def test_only_finished_grades_have_a_score(grades):
    assert table(grades(f"{HEADER}{ANN},why,7.5,"), ["Small", "why"]) == [
        "student,score,max_score,status,checked_score,Small,why",
        "chenwei_3143,,50,incomplete,20,20,",
        "diazbo_3142,,50,incomplete,20,20,",
        "leeann_3141,27.5,50,graded,27.5,20,7.5",
        "zed,,50,incomplete,,,",
    ]


def test_gpu_groups_stay_open_unless_left_out(grades):
    ann = grades(f"{HEADER}{ANN},why,10,", without_gpu=False)[ANN].summary
    assert (ann.status, ann.max_score, ann.unchecked_points) == ("incomplete", 100, 50)


def test_a_total_gives_no_mark_to_the_groups_that_it_settles(grades):
    ann = grades(f"{HEADER}{ANN},total,42,")[ANN]
    assert [(it.state, it.unchecked_points) for it in ann.summary.groups] == [
        ("partial", 0),
        ("unchecked", 10),
    ]
    assert (ann.result.unchecked_points, ann.awaited, ann.summary.needs) == (0, [], ())


def test_a_fault_is_no_zero_but_a_total_settles_it(grades):
    everyone = grades(f"{HEADER}{ANN},total,30,\n{BO},why,5,", Fault("broken"), absent_zero=True)
    assert [(it.summary.status, it.summary.score) for it in everyone.values()] == [
        ("error", None),
        ("error", None),
        ("graded", 30),
        ("graded", 0),
    ]


def test_the_sheet_to_fill_in_lists_what_is_awaited(grades, tmp_path):
    awaited = [row for grade in grades(f"{HEADER}{ANN},why,1,").values() for row in grade.awaited]
    add_awaited(tmp_path / "marks.csv", awaited)
    with (tmp_path / "marks.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [
            ["student", "name", "item", "points", "out of", "comment", "why"],
            ["chenwei_3143", "chenwei", "why", "", "10", "", "Answer: =1+1"],
            [BO, "diazbo", "why", "", "10", "", "Answer: =1+1"],
            [BO, "diazbo", "late", "", "", "", "Handed in late."],
            ["zed", "'=Zed()", "total", "", "50", "", "Nothing was handed in."],
        ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_new_rows_follow_the_instructors_own(grades, tmp_path, encoding):
    own = f"Zoës marks\nItem;Student;Points\nwhy;{ANN};7,5\nwhy;{BO};\nlate;{BO};0"
    awaited = [row for grade in grades(own, encoding=encoding).values() for row in grade.awaited]
    for _ in range(2):
        add_awaited(tmp_path / "sheet.csv", awaited)
    added = "\r\nwhy;chenwei_3143;\r\ntotal;zed;\r\n"
    assert (tmp_path / "sheet.csv").read_bytes() == (own + added).encode(encoding)


def test_a_sheet_from_excel_takes_a_name_that_its_code_page_lacks(tmp_path):
    own = f"{HEADER}{ANN},why,1,Très “bien”\r\n"
    path = saved(tmp_path, own, "cp1252")
    add_awaited(path, [Awaited(Student("王", "", None), "total", 50, "")])
    assert path.read_bytes().decode("utf-8-sig") == f"{own}王,total,,\r\n"
