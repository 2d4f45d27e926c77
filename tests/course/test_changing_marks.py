"""Marks that change during a run, and work that changes under its marks."""

import os

from tests.course.running import BEFORE_GRADING, RIGHT, SPEC, Course, injected, scores

SECOND_LOOK = "Take a second look at"


def test_a_mark_saved_during_a_run_is_applied(tmp_path):
    course = Course(tmp_path)
    marks, text = course.out / "marks.csv", "student,item,points\ns00,penalty,3\n"
    edit = f"if student == 's01': Path('{marks}').write_text({text!r}, 'utf-8')"
    said = course.grade("--jobs=1", env=injected(tmp_path / "hook", BEFORE_GRADING.format(edit)))
    assert "2 run now, 0 unchanged" in said and SECOND_LOOK not in said
    assert scores(course.out) == {"s00": 7, "s01": 6}
    assert "Penalty" in (course.out / "students/s00/report.html").read_text("utf-8")
    assert marks.read_text("utf-8") == text


def test_marks_from_a_pipe_are_read_once(tmp_path):
    course = Course(tmp_path, students=1)
    output, feed = os.pipe()
    os.write(feed, b"student,item,points\ns00,penalty,3\n")
    os.close(feed)
    course.grade("--marks", f"/dev/fd/{output}", pass_fds=[output])
    os.close(output)
    assert scores(course.out) == {"s00": 7}


def test_a_mark_from_before_a_resubmission_is_listed_until_its_row_changes(tmp_path):
    course = Course(tmp_path)
    course.grade()
    marks = course.out / "marks.csv"
    marks.write_text("student,item,points,why\ns00,penalty,1,\ns01,total,7,\n", "utf-8")
    course.hand_in("s01", RIGHT)
    assert f"{SECOND_LOOK} s01\n" in course.grade()
    assert scores(course.out) == {"s00": 9, "s01": 7}
    assert "before they handed in this work: total" in (course.out / "index.html").read_text("utf-8")
    marks.write_text("student;item;points;why\r\ns01;total;7,0;\r\ns00;penalty;1;\r\n", "utf-8-sig")
    assert f"{SECOND_LOOK} s01\n" in course.grade("--seed=1")
    marks.write_text("student,item,points,why\ns00,penalty,1,\ns01,total,7,checked\n", "utf-8")
    assert SECOND_LOOK not in course.grade("--seed=1")


def test_so_is_a_mark_for_one_who_was_absent_under_another_id(tmp_path):
    course, roster = Course(tmp_path, students=0), tmp_path / "roster.csv"
    roster.write_text("Student,ID,Section\nAnn Lee,3141,\nBo Diaz,3142,\n", "utf-8")
    course.submissions.mkdir()
    (course.submissions / "leeann_3141_901_twice.cu").write_text(RIGHT, "utf-8")
    course.grade("--roster", roster)
    (course.out / "marks.csv").write_text("student,item,points\n3142,total,0\n", "utf-8")
    (course.submissions / "diazbo_3142_902_twice.cu").write_text(RIGHT, "utf-8")
    assert f"{SECOND_LOOK} diazbo_3142\n" in course.grade()


def test_so_is_a_mark_beside_an_answer_that_was_replaced(tmp_path):
    course = Course(tmp_path)
    course.spec.write_text(f"{SPEC}questions: [{{name: why, text: Why, points: 10}}]\n", "utf-8")
    for student in course.expected:
        (course.submissions / student / "answers.yaml").write_text("why: No idea", "utf-8")
    course.grade()
    (course.submissions / "s01/answers.yaml").write_text("why: Coalescing", "utf-8")
    course.grade()
    marks = course.out / "marks.csv"
    marks.write_text(marks.read_text("utf-8").replace("why,,10,", "why,0,10,"), "utf-8")
    assert f"{SECOND_LOOK} s01\n" in course.grade()
