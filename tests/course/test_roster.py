import pytest

from grader.course.roster import enrol, read_roster
from grader.errors import UsageError
from tests.course.people import CANVAS, MOODLE, gradescope_pair, saved, students


def enrolled(tmp_path, present, text, encoding="utf-8"):
    everyone = enrol(present, read_roster(saved(tmp_path, text, encoding)))
    return [(it.id, it.name, "absent" if it.entry is None else " ".join(it.notes)) for it in everyone]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,name\nann,Ann Lee\ncy,Cy Ó\n", "utf-8"),
        ("Section 2\r\n\r\nName;USERNAME;\r\nAnn Lee; ANN ;\r\n;;\r\nCy Ó;cy;\r\n", "utf-8-sig"),
        ("Last Name\tFirst Name\tStudent_ID\rLee\tAnn\tann\rÓ\tCy\tcy", "utf-16"),
        ("id;name\r\nann;Ann Lee\r\ncy;Cy Ó\r\n", "cp1252"),
        ("id,name,section\nann,Ann Lee,1\nann,Ann Lee,2\ncy,Cy Ó,1\ncy,Cy Ó,2\n", "utf-8"),
    ],
)
def test_absent_and_unlisted_students_are_found_however_it_was_saved(tmp_path, text, encoding):
    assert enrolled(tmp_path, students(tmp_path, ["ann.cu", "bo.cu"]), text, encoding) == [
        ("ann", "Ann Lee", ""),
        ("bo", "bo", "Not on the roster."),
        ("cy", "Cy Ó", "absent"),
    ]


def test_a_plain_list_of_ids_will_do(tmp_path):
    everyone = enrolled(tmp_path, students(tmp_path, ["ann.cu"]), "ann\n\n../cy\n")
    assert everyone == [("_._cy", "../cy", "absent"), ("ann", "ann", "")]


def test_canvas_gradebook_is_a_roster_and_goes_by_id_not_name(tmp_path):
    text = (
        "Student,ID,SIS User ID,Section,Lab (1)\n,,,,Manual Posting\n    Points Possible,,,,20\n"
        '"Lee, Ann",3141,3142,A,\n"Díaz, Bo",3142,s2,A,\n"Chen, Wei",9999,s3,A,\n"Student, Test",7,,A,\n'
    )
    assert enrolled(tmp_path, students(tmp_path, CANVAS), text) == [
        ("chenwei_3143", "chenwei", "Not on the roster."),
        ("diazbo_3142", "Díaz, Bo", ""),
        ("leeann_3141", "Lee, Ann", ""),
        ("s3", "Chen, Wei", "absent"),
    ]


def test_names_match_only_beyond_doubt(tmp_path):
    text = 'name,email\n"Diaz, Bo",bo@x.edu\nAnn Lee,al1@x.edu\nAnn Lee,al2@x.edu\n'
    assert [note for _, _, note in enrolled(tmp_path, students(tmp_path, MOODLE), text)] == [
        "Not on the roster.",
        "Found on the roster by name alone.",
        "absent",
        "absent",
    ]


def test_each_member_of_a_group_is_a_student_even_without_the_leading_zeros(tmp_path):
    everyone = enrolled(tmp_path, gradescope_pair(tmp_path), "SID\n417\n3141.0\n")
    assert everyone == [("00417", "Ann Lee", ""), ("3141", "Bo Díaz", "")]


def test_clones_are_found_by_username_or_address(tmp_path):
    clones = students(tmp_path, ["lab-3-ann/a.cu", "lab-3-bo-d/a.cu"])
    everyone = enrolled(tmp_path, clones, "github_username,email\nann,\n,bo-d@x.edu\n")
    assert [note for _, _, note in everyone] == ["", ""]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("id\n1\n2\n", "nobody in"),
        ("", "lists no students"),
        ("a,b\nann,1\n", "no column headed"),
        ("id,username\nann,bo\n", ":2: this row fits both"),
        ("id,username\nann,x\nann,y\n", ":3: this row and line 2"),
        ('id,name\nann,"Ann\nbo,Bo\n', ":2: a quote"),
        ("id,name\nann,Lee, Ann\n", ":2: the row is longer"),
        ("id,name\nann,Ann\n" + "\0" * 40, "is damaged"),
        ("PK\x03\x04", "is a workbook"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, text, said):
    with pytest.raises(UsageError, match=said):
        enrolled(tmp_path, students(tmp_path, ["ann.cu", "bo.cu"]), text, "latin-1")
