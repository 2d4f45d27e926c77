import pytest

from grader.course.roster import enrol, read_roster
from grader.course.teams import note_possible_teams
from tests.course.people import saved, students
from tests.course.running import RIGHT, Course, scores

BOOK = """\
Student,ID,Section,Lab (1)
Points Possible,,,100
"Lee, Ann",3141,A,
"O'Díaz, Bo",3142,A,
"Wei, Chen",3143,A,
"""


@pytest.mark.parametrize(
    ("names", "roster", "team"),
    [
        (["leeann_3141", "odíazbo_LATE_3142"], BOOK, ""),
        (["annlee_3141", "studenttest_777"], BOOK, ""),
        (["leeann_3141", "droppedout_999"], BOOK, ""),
        (["leeann_3141"], "id,name\n3141,Ann Lee\n3143,Chen Wei\n", ""),
        (["teamlee_3141"], BOOK, "teamlee_3141"),
        (["annlee_3141", "group2_3142"], BOOK, "group2_3142"),
        (["leeann_3141", "group2_3142"], BOOK, "group2_3142"),
        (["annlee_3141", "othersection_999"], BOOK, "othersection_999"),
        (["leeann_3141"], "3141\n3143\n", "leeann_3141"),
    ],
)
def test_absence_is_sure_only_if_each_entry_is_one_persons(tmp_path, names, roster, team):
    present = students(tmp_path, [f"{name}_{900 + at}_a.cu" for at, name in enumerate(names)])
    everyone = note_possible_teams(enrol(present, read_roster(saved(tmp_path, roster))))
    assert {it.possible_team for it in everyone if not it.entry} == {team}


def test_a_possible_teammate_gets_a_zero_only_by_a_mark(tmp_path):
    course, book = Course(tmp_path, students=0), saved(tmp_path, BOOK)
    course.submissions.mkdir()
    (course.submissions / "teamred_3141_901_twice.cu").write_text(RIGHT, "utf-8")
    options = ("--roster", book, "--gradebook", book, "--absent-zero")
    assert "No zero for 2 absent students" in course.grade(*options)
    assert scores(course.out) == {"3142": "incomplete", "3143": "incomplete", "teamred_3141": 10}
    assert (course.out / "upload.csv").read_text("utf-8").splitlines()[2:] == ['"Lee, Ann",3141,A,100']
    marks = course.out / "marks.csv"
    marks.write_text(marks.read_text("utf-8").replace('Chen",total,,', 'Chen",total,0,'), "utf-8")
    course.grade(*options)
    assert scores(course.out) == {"3142": "incomplete", "3143": 0, "teamred_3141": 10}
