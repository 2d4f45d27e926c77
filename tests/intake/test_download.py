import pickle
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.errors import UsageError
from grader.intake import Person, read_class, select
from tests.intake.packing import FORMS, KERNEL, OTHER, packed, tarred, written, zipped


@pytest.fixture(params=[(form, wrapper) for form in FORMS for wrapper in ("", "export/")], ids=str)
def download(request, tmp_path):
    form, wrapper = request.param
    return lambda files: read_class(
        packed(tmp_path, {wrapper + name: data for name, data in files.items()}, form)
    )


def answers(found):
    entries = pickle.loads(pickle.dumps(found.entries))
    return {entry.id: select(entry.load(), ["matmul.cu"], []).sources.get("matmul.cu") for entry in entries}


def test_canvas(download):
    found = download(
        {
            "leeann_LATE_3141_271828_matmul-2.cu": KERNEL,
            "leeann_LATE_3141_271829_report.pdf": b"%PDF",
            "team_1_2718_314159_lab.zip": zipped({"lab/matmul.cu": OTHER}),
            "müllerjo_late_77_88_2026_10_matmul.cu": KERNEL,
            "kimbo_1618_text.html": b"<p>sorry</p>",
            "LATE_anon_x9Yz2_555_matmul.cu": OTHER,
            "notes.cu": OTHER,
            ".DS_Store": b"",
        }
    )
    assert found.platform == "canvas"
    assert answers(found) == {
        "anon_x9Yz2": OTHER,
        "kimbo_1618": None,
        "leeann_3141": KERNEL,
        "müllerjo_77": KERNEL,
        "team_1_2718": OTHER,
    }
    assert [(entry.platform_id, entry.late) for entry in found.entries] == [
        *[("x9Yz2", True), ("1618", False), ("3141", True), ("77", True), ("2718", False)]
    ]
    assert found.entries[2].load().others == {"report.pdf": 4}
    assert [stray.name for stray in found.strays] == ["notes.cu"]


def test_moodle(download):
    found = download(
        {
            "Ann Lee_5521_assignsubmission_file/matmul.cu": KERNEL,
            "Ann Lee_5521_assignsubmission_onlinetext/onlinetext.html": b"hello",
            "Ann Lee_5522_assignsubmission_file_/lab1.tar.gz": tarred({"matmul.cu": OTHER}),
            "Bo O'Neil_5523_assignsubmission_file_my_matmul.cu": KERNEL,
        }
    )
    assert (found.platform, found.strays) == ("moodle", ())
    assert answers(found) == {"Ann Lee_5521": KERNEL, "Ann Lee_5522": OTHER, "Bo O_Neil_5523": KERNEL}
    assert (found.entries[2].name, found.entries[2].platform_id) == ("Bo O'Neil", "5523")


def test_blackboard(download):
    found = download(
        {
            "Lab_3_ann_lee_attempt_2026-10-01-09-00-00_matmul.cu": OTHER,
            "Lab_3_ann_lee_attempt_2026-10-02-18-04-11_matmul.cu": KERNEL,
            "Lab_3_ann_lee_attempt_2026-10-02-18-04-11.txt": b"Name: Ann (Annie) Lee (ann_lee)\r\nFiles:\r\n",
            "Lab_3_ann_lee_attempt_2026-10-03-08-00-00.txt": b"Name: Ann (Annie) Lee (ann_lee)\r\n",
            "Lab_3_bo_k_Versuch_2026-10-02-10-00-00_12_34_matmul.cu": OTHER,
            "Lab_3_cy_attempt_2026-10-02-11-00-00.txt": b"Name: Cy Young (cy)\n",
        }
    )
    assert found.platform == "blackboard"
    assert answers(found) == {"ann_lee": KERNEL, "bo_k": OTHER, "cy": None}
    ann = found.entries[0]
    assert (ann.name, ann.submitted_at) == ("Ann (Annie) Lee", datetime(2026, 10, 2, 18, 4, 11))
    assert "3 attempts" in ann.notes[0]
    assert [(stray.name[-29:], stray.reason) for stray in found.strays] == [
        ("2026-10-01-09-00-00_matmul.cu", "an earlier attempt by ann_lee")
    ]


METADATA = b"""---
submission_501:
  :submitters:
  - :name: Student One
    :sid: 00417
    :email: one@example.edu
  - :name: Student Two
    :sid:
    :email: two@example.edu
  :created_at: 2026-10-02 18:04:11.250000000 -07:00
  :results:
    output: 'text

      submission_9:

'
  :history:
  - :created_at: 2026-10-01 10:00:00
submission_502:
  :submitters:
  - :name: 'No'
    :email: three@example.edu
  :created_at: 2026-10-02 18:04:11.000000000 Z
  :results: {tests: []}
"""


def test_gradescope(download):
    found = download(
        {
            "submission_metadata.yml": METADATA,
            "submission_501/matmul.cu": KERNEL,
            "submission_503/a.cu": OTHER,
        }
    )
    assert (found.platform, found.strays) == ("gradescope", ())
    assert answers(found) == {"00417": KERNEL, "submission_503": OTHER, "three@example.edu": None}
    group, _, single = found.entries
    assert group.members[0] == Person("Student One", "00417", "one@example.edu")
    assert group.members[1] == Person("Student Two", "", "two@example.edu")
    assert group.submitted_at == datetime(2026, 10, 3, 1, 4, 11, 250000, UTC)
    assert single.submitted_at == datetime(2026, 10, 2, 18, 4, 11, tzinfo=UTC)


@pytest.mark.parametrize("text", [b"a: [", b"- a list\n", b"submission_1: text\n"])
def test_damaged_gradescope_metadata_is_a_usage_error(tmp_path, text):
    with pytest.raises(UsageError, match=r"submission_metadata\.yml"):
        read_class(written(tmp_path, {"submission_metadata.yml": text}))


@pytest.mark.parametrize(
    ("form", "wrapper"), [("folder", ""), ("zip", ""), ("zip", "all/"), ("tar.gz", "./all/")]
)
def test_one_item_per_student_and_a_bad_archive_harms_only_its_owner(tmp_path, form, wrapper):
    files = {
        "ann.cu": KERNEL,
        "ann.pdf": b"%PDF",
        "bo.lee.tar.gz": tarred({"x/matmul.cu": OTHER}),
        "lab1-cy/src/matmul.cu": KERNEL,
        "lab1-cy/.git/HEAD": b"",
        "di.zip": b"PK broken",
        "ed.zip": zipped({"../ann.cu": OTHER}),
        "lab_2026_10_flo.cu": KERNEL,
        "lab_2026_10_gil.cu": OTHER,
        "roster.csv": b"",
    }
    found = read_class(packed(tmp_path, {wrapper + name: data for name, data in files.items()}, form))
    assert answers(found) == {
        **{"ann": KERNEL, "bo.lee": OTHER, "di": None, "ed": None, "lab1-cy": KERNEL},
        **{"lab_2026_10_flo": KERNEL, "lab_2026_10_gil": OTHER},
    }
    assert [stray.name for stray in found.strays] == ["roster.csv"]


def test_an_escaping_path_in_the_download_reaches_nobody_else(tmp_path):
    files = {"ann/matmul.cu": KERNEL, "bo/../ann/matmul.cu": OTHER, "../cy/matmul.cu": OTHER}
    found = read_class(packed(tmp_path, files, "zip"))
    assert answers(found) == {"ann": KERNEL, "bo": None}
    assert [stray.name for stray in found.strays] == [".."]


@pytest.mark.parametrize("form", FORMS)
def test_a_class_of_one(tmp_path, form):
    assert answers(read_class(packed(tmp_path, {"ann/src/matmul.cu": KERNEL}, form))) == {"ann": KERNEL}


def test_a_folder_that_holds_only_the_download(tmp_path):
    written(tmp_path, {"submissions.zip": zipped({"ann_123_456_matmul.cu": KERNEL})})
    assert answers(read_class(tmp_path)) == {"ann_123": KERNEL}


def test_what_is_no_class_is_a_usage_error(tmp_path):
    written(tmp_path, {"matmul.cu": KERNEL, "cut.zip": zipped({"ann.cu": KERNEL})[:-9]})
    for name in ("absent", "matmul.cu", "cut.zip"):
        with pytest.raises(UsageError, match=name):
            read_class(tmp_path / name)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.sets(st.text("aA_ =-<é'\n.", min_size=1, max_size=4).filter(lambda name: name[0] != "."), min_size=2)
)
def test_every_student_gets_a_safe_id_of_their_own_and_their_own_work(tmp_path_factory, students):
    work = {f"{name}/matmul.cu": f"// {number}\n".encode() for number, name in enumerate(sorted(students))}
    found = answers(read_class(packed(tmp_path_factory.mktemp("class"), work, "zip")))
    assert sorted(found.values()) == sorted(work.values())
    assert len({safe.casefold() for safe in found}) == len(students)
    assert all(re.fullmatch(r"\w[\w.@+ ~-]*", safe) for safe in found)
