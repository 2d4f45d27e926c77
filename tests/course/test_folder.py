"""A results folder belongs to one assignment, and the grader changes only what it made there."""

import shutil
import stat

import pytest
from msgspec.structs import replace

from grader.course.identity import Identity, is_edit_of
from tests.course.running import RIGHT, SPEC, Course, grade, published, scores

MARKS = "student,item,points,comment\ns00,penalty,2,\ns01,total,3.25,\n"
FINAL = {"s00": 9, "s01": 3.25}


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(path, text="the instructor's own"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    course = Course(folder)
    put(course.out / "marks.csv", MARKS)
    put(folder / "more.csv", "student,item,points\ns00,bonus,1\n")
    course.grade("--marks", folder / "more.csv")
    shutil.copytree(course.out, folder / "saved")
    return folder


@pytest.fixture
def course(original):
    """Graded, with marks in two sheets."""
    shutil.rmtree(original / "out")
    shutil.copytree(original / "saved", original / "out")
    return Course(original)


def without_record(course):
    for name in ("record.json", "last-marks.csv"):
        (course.out / "private" / name).unlink()


@pytest.mark.parametrize("name", ["students/s00/report.html", "students/old/report.html", "private/exam.tex"])
def test_a_folder_of_the_instructors_own_is_refused_untouched(tmp_path, name):
    course = Course(tmp_path)
    put(course.out / name)
    before = tree(course.out)
    assert "did not make" in course.grade(status=2)
    assert tree(course.out) == before


def test_the_class_may_not_lie_where_the_reports_go(course):
    put(course.out / "students/new/twice.cu", RIGHT)
    assert "written into" in grade(course.spec, course.out / "students", "--out", course.out, status=2)


@pytest.mark.parametrize("has_record", [True, False])
def test_files_added_to_a_results_folder_stay(course, has_record):
    names = ["students/old/report.html", "students/s01/notes.txt", "students/s01/.report.html.swp"]
    if has_record:
        names.append("upload.csv")
    else:
        without_record(course)
    for name in names:
        put(course.out / name)
    put(course.out / "marks.csv", "student,item,points\n")
    shutil.rmtree(course.submissions / "s01")
    assert "reports of 1 student " in course.grade()
    assert all((course.out / name).read_text("utf-8") == "the instructor's own" for name in names)
    assert not (course.out / "students/s01/report.html").exists()
    course.hand_in("old", RIGHT)
    said = course.grade(status=2)
    shutil.rmtree(course.submissions / "old")
    assert "old/report.html would be overwritten" in said


@pytest.mark.parametrize("has_record", [True, False])
def test_another_assignment_is_refused_and_an_edit_is_not(course, has_record):
    if not has_record:
        without_record(course)
    other = course.spec.with_name("again.yaml")
    put(other, SPEC.replace("Twice", "Twice again"))
    before = tree(course.out)
    assert "another assignment, 'Twice'" in grade(other, *course.arguments[1:], status=2)
    assert tree(course.out) == before
    put(course.spec, SPEC.replace("Twice", "Lab 1").replace("points: 6", "points: 16"))
    course.grade()
    assert scores(course.out) == FINAL | {"s00": 19}
    grade(other, *course.arguments[1:], "--same-assignment")
    grade(other, *course.arguments[1:])
    assert scores(course.out) == FINAL


def test_a_run_that_graded_nobody_does_not_take_the_folder(tmp_path):
    course = Course(tmp_path, students=1)
    grade("transpose", *course.arguments[1:], env={"GRADER_NVCC": "/nonexistent"}, status=3)
    course.grade()


@pytest.mark.parametrize(
    ("changes", "is_edit"),
    [
        ({"title": "Lab 1"}, True),
        ({"name": "fixed", "folder": "/laptop/fixed"}, True),
        ({"files": ("b.cu",), "entry_points": ("b",)}, True),
        ({"title": "Lab 1", "files": ("a.cu", "b.cu")}, True),
        ({"title": "Lab 2", "folder": "/week2/lab"}, False),
        ({"title": "Lab 2", "entry_points": ("b",)}, False),
        ({"name": "lab2", "files": ("b.cu",)}, False),
    ],
)
def test_what_counts_as_an_edit(changes, is_edit):
    old = Identity("Lab", "lab", "/week1/lab", ("a.cu",), ("a",))
    assert is_edit_of(old, replace(old, **changes)) == is_edit


def test_private_is_closed_again_after_a_copy(course):
    (course.out / "private").chmod(0o755)
    course.grade()
    assert stat.S_IMODE((course.out / "private").stat().st_mode) == 0o700


def test_another_sections_seed_may_be_copied_in(course, tmp_path):
    section = Course(tmp_path, students=1)
    seed = section.out / "private/secret-seed"
    put(seed, "12345")
    assert "must hold one line" in section.grade(status=2)
    shutil.copy(course.out / "private/secret-seed", seed)
    section.grade()
    assert seed.read_bytes() == (course.out / "private/secret-seed").read_bytes()
    put(seed, "12345\n")
    assert "the hidden cases change" in section.grade()


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-4]),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    "names",
    [
        ["private/secret-seed", "private/sheets.json", "students/s00/report.html", "grades.csv"],
        ["private/record.json", "students/s00/result.json", "students/s01/report.html"],
    ],
    ids=["seed", "record"],
)
def test_damaged_files_are_made_again(course, names, damage):
    before, seed = published(course.out), (course.out / "private/secret-seed").read_bytes()
    for name in names:
        DAMAGE[damage](course.out / name)
    assert "0 run now" in course.grade()
    assert published(course.out) == before and scores(course.out) == FINAL
    assert (course.out / "private/secret-seed").read_bytes() == seed


def test_a_swapped_or_edited_report_is_made_again_and_kept(course):
    before = published(course.out)
    shutil.copy(course.out / "students/s00/report.html", course.out / "students/s01")
    put(course.out / "index.html")
    assert "2 edited or damaged files" in course.grade()
    assert published(course.out) == before
    assert b"the instructor's own" in tree(course.out / "private/replaced").values()


def test_another_folders_list_of_sheets_is_refused(course):
    put(course.out / "private/sheets.json", '{"format": 1, "marks": [], "roster": null}')
    assert "sheets.json is damaged" in course.grade(status=2)


@pytest.mark.parametrize("damage", DAMAGE)
def test_lost_marks_stop_the_run_until_they_are_restored(course, damage):
    DAMAGE[damage](course.out / "marks.csv")
    assert "marks.csv" in course.grade(status=2)
    shutil.copy(course.out / "private/last-marks.csv", course.out / "marks.csv")
    course.grade()
    assert scores(course.out) == FINAL


def test_a_deleted_row_is_named(course):
    put(course.out / "marks.csv", MARKS.removesuffix("s01,total,3.25,\n"))
    assert "no sheet has now: s01 (total)" in course.grade()
    assert scores(course.out) == FINAL | {"s01": 6}
