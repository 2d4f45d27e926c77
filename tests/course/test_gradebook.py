import pytest
from msgspec.structs import replace

from grader.course.gradebook import Gradebook
from grader.errors import UsageError
from grader.report.course import Summary
from tests.course.people import BLACKBOARD, CANVAS, MOODLE, gradescope_pair, saved, students

CANVAS_SHEET = """\
Student,ID,SIS User ID,Section,Lab 2 (8811),Lab 3 (8812),Current Score
Points Possible,,,,10,20,(read only)
"Lee, Ann",3141,417,A,9,,90
=cmd|'/c calc'!A0,3142,3141,A,8,3,80
"Chen, Wei",3143,9,A,7,EX,70
"""
MOODLE_SHEET = """\
Identifier,Full name,Group,Grade,Maximum Grade,Grade can be changed,Last modified (grade),Feedback comments
Participant 5521,Ann Lee,,,"50,00",Yes,-,- neat
Participant 5522,Bo Díaz,,,"50,00",No,-,
"""


def filled(tmp_path, present, text, scores, column=None, encoding="utf-8"):
    summaries = {
        it.id: Summary(it.id, it.name, "graded" if score >= 0 else "incomplete", abs(score), 90.0)
        for it, score in zip(present, scores, strict=True)
    }
    done = Gradebook(saved(tmp_path, text, encoding), column, "Scan", present).fill(summaries)
    return done.content.decode(encoding).replace("\r\n", "\n"), done.notices


@pytest.mark.parametrize("column", ["lab 3", "Lab 3 (8812)", "8812"])
def test_canvas_gets_only_finished_grades_scaled_to_its_points(tmp_path, column):
    text, notices = filled(tmp_path, students(tmp_path, CANVAS), CANVAS_SHEET, [90, -45, 60], column)
    assert text.splitlines() == [
        "Student,ID,SIS User ID,Section,Lab 3 (8812)",
        "Points Possible,,,,20",
        '"Lee, Ann",3141,417,A,13.33',
    ]
    assert notices == ["Not in the upload, as they are excused in Canvas: chenwei_3143"]


def test_a_student_number_is_never_taken_for_a_canvas_id(tmp_path):
    text, _ = filled(tmp_path, gradescope_pair(tmp_path), CANVAS_SHEET, [90, 45], "Lab 3")
    assert text.splitlines()[2:] == ['"Lee, Ann",3141,417,A,20', "'=cmd|'/c calc'!A0,3142,3141,A,10"]


def test_a_sheet_that_excel_saved_goes_to_canvas_as_utf_8_with_the_columns_it_asks_for(tmp_path):
    sheet = "Student;Lab (1);Section;ID;Email\nPoints Possible;9;;;\nMüller, José;;A;3141;old\n"
    present = students(tmp_path, CANVAS[:1])
    book = Gradebook(saved(tmp_path, sheet, "cp1252"), None, "Scan", present)
    content = book.fill({it.id: Summary(it.id, "", "graded", 60, 90) for it in present}).content
    assert content.decode().splitlines()[1:] == ["Points Possible;;;9", "Müller, José;3141;A;6"]


def test_moodle_keeps_its_decimal_comma_and_locked_grades(tmp_path):
    text, notices = filled(tmp_path, students(tmp_path, MOODLE), MOODLE_SHEET, [60, 90])
    assert text == MOODLE_SHEET.replace("Ann Lee,,", 'Ann Lee,,"33,33"')
    assert notices == ["Not in the upload, as their grade is locked in Moodle: Bo Díaz_5522"]


def test_a_moodle_team_gets_its_grade_and_a_participant_with_the_teams_number_does_not(tmp_path):
    sheet = "Identifier,Full name,Group,Grade,Maximum Grade\nP 7,A,Blue,,9\nP 8,B,Red,,9\nP 9,C,Red,,9\n"
    text, _ = filled(tmp_path, students(tmp_path, ["Red_7_assignsubmission_file/a.cu"]), sheet, [60])
    assert text == sheet.replace("Red,,", "Red,6,")


@pytest.mark.parametrize("name", ["assignsubmission_file/a.cu", "assignsubmission_file_a.cu"])
def test_moodles_default_group_is_a_team_without_a_number(tmp_path, name):
    rows = "P 7,Default group,,9\nP 8,Red,,9\nP 9,Default group,,9\n"
    sheet = f"Identifier,Group,Grade,Maximum Grade\n{rows}"
    present = students(tmp_path, [f"Default group_{name}", f"Red_7_{name}"])
    assert [it.id for it in present] == ["Default group", "Red_7"]
    text, _ = filled(tmp_path, present, sheet, [30, 60])
    assert text == sheet.replace("Red,,", "Red,6,").replace("group,,", "group,3,")


def test_moodle_teams_with_like_names_are_told_apart_or_refused(tmp_path):
    sheet = "Identifier,Group,Grade,Maximum Grade\nP 7,C,,9\nP 8,C++,,9\n"
    text, _ = filled(tmp_path, students(tmp_path, ["C++_1_assignsubmission_file/a.cu"]), sheet, [60])
    assert text == sheet.replace("C++,,", "C++,6,")
    twins = students(tmp_path, [f"C_{number}_assignsubmission_file/a.cu" for number in (1, 2)])
    with pytest.raises(UsageError, match="distinct names"):
        filled(tmp_path, twins, sheet, [30, 60])


def test_blackboard_gets_one_column_in_its_own_encoding(tmp_path):
    sheet = (
        "Last Name\tUsername\tTotal [Total Pts: up to 45 Score] |1\tLab 3 [Total Pts: 45 Score] |123456\n"
        "Lee\talee\t0\tNeeds Grading\n"
    )
    text, notices = filled(tmp_path, students(tmp_path, BLACKBOARD), sheet, [61, 90], encoding="utf-16")
    assert text == "Last Name\tUsername\tLab 3 [Total Pts: 45 Score] |123456\nLee\talee\t30.5\n"
    assert notices == ["Not in the upload, as they have no row in it: bdiaz"]


@pytest.mark.parametrize(
    ("names", "text", "column", "said"),
    [
        (CANVAS, CANVAS_SHEET, None, r"--column TITLE:\n  Lab 2 \(8811\)\n  Lab 3"),
        (CANVAS, CANVAS_SHEET, "Lab 4", "--column"),
        (CANVAS, CANVAS_SHEET.replace("10,20", "10,"), "Lab 3", "not graded in points"),
        (CANVAS, CANVAS_SHEET.replace("Points Possible", ""), "Lab 3", "no row 'Points Possible'"),
        (CANVAS, CANVAS_SHEET.replace(",314", ",514"), "Lab 3", "nobody in"),
        (MOODLE, MOODLE_SHEET.replace("Maximum Grade", "Scale"), None, "not graded in points"),
        (BLACKBOARD, "Username,Lab [Total Pts: 20 Letter] |1\nalee,\n", None, "not graded in points"),
        (BLACKBOARD, "student,score\nalee,\n", None, "is not a gradebook"),
    ],
)
def test_a_sheet_that_cannot_be_filled_rightly_is_refused(tmp_path, names, text, column, said):
    with pytest.raises(UsageError, match=said):
        Gradebook(saved(tmp_path, text), column, "Scan", students(tmp_path, names))


@pytest.mark.parametrize(
    ("status", "grade", "uploaded"),
    [("No submission", "", "0"), ("No submission", "15.00", "15.00"), ("Submitted for grading", "", "")],
)
def test_an_absent_zero_replaces_no_grade_and_no_submission(tmp_path, status, grade, uploaded):
    absent = replace(students(tmp_path, MOODLE)[0], entry=None)
    sheet = "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade)\n"
    sheet += f"Participant 5521,Ann Lee,{status},{grade},50,-\n"
    text, notices = filled(tmp_path, [absent], sheet, [0])
    assert (text.splitlines()[1].split(",")[3], bool(notices)) == (uploaded, uploaded != "0")
