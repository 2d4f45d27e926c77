import json
import shutil
import zipfile

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from grader.author.packing import student_pack, zipped
from grader.errors import UsageError
from grader.judge.options import Options
from grader.spec import pack as pack_format
from grader.spec.loader import load_assignment
from grader.spec.models import Part, Spec
from tests.support import DOUBLING, grade, twice, verdicts, write_assignment

OPTIONS = Options(backend="emulator")
MANIFEST = "cases/pack.json"
GROUPS = [
    {"name": "Public", "points": 50, "shapes": [{"n": [64, 130]}, "random"], "random_cases": 1},
    {"name": "Secret", "points": 20, "shapes": [{"n": 7771}], "defines": {"SECRET_MACRO": 1}, "hidden": True},
    {"name": "Large", "points": 10, "shapes": [{"n": 99_999_331}], "gpu_only": True},
]
QUESTIONS = [
    {"name": "fixed", "text": "How many?", "points": 10, "answer": 31337},
    {"name": "measured", "text": "How many loads?", "points": 10, "answer": "global_loads", "at": {"n": 77}},
]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doubling")
    for name, text in {
        "README.md": "The handout",
        "handout/figure.svg": "<svg/>",
        "starter/twice.cu": twice(""),
        "starter/twice.cu~": twice(before="// BACKUP_MARK\n"),
        "provided/helpers.h": "// helpers",
        "solution/twice.cu": twice(before="// MODEL_MARK\n"),
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    reference = twice(before="// REFERENCE_MARK\n")
    assignment = write_assignment(folder, reference, groups=GROUPS, questions=QUESTIONS, solution="solution")
    return assignment, student_pack(assignment, replace(OPTIONS, secret=424242))


def opened(members, tmp_path):
    (tmp_path / "pack.zip").write_bytes(zipped(members))
    return load_assignment(str(tmp_path / "pack.zip"))


def test_it_holds_what_students_need_and_no_secret(made, tmp_path):
    _, members = made
    visible = {name for name in members if not name.startswith("cases/")}
    assert visible == {"README.md", "handout/figure.svg", "starter/twice.cu", "provided/helpers.h"}
    pack = opened(members, tmp_path)
    assert set(pack.files) == {"starter/twice.cu", "provided/helpers.h"}
    assert len(pack.pack.cases) == 4
    readable = repr(replace(pack, pack=replace(pack.pack, cases={}, path=""), location=""))
    for secret in ("_MARK", "7771", "SECRET_MACRO", "99999331", "31337", "424242", "reference.cu"):
        assert secret not in readable


def test_each_new_key_of_a_spec_is_thought_about():
    """A key that is not cleared in `packing._rubric` reaches students."""
    public = {"format", "title", "groups", "questions", "severity", "luck", "starter", "submission_folder"}
    cleared = {"parts", "sweeps", "solution", "examples"}
    assert set(Spec.__struct_fields__) - set(Part.__struct_fields__) == public | cleared


def test_it_gives_the_instructors_public_verdicts_whatever_numpy_would_draw(made, tmp_path, monkeypatch):
    assignment, members = made
    source = twice("y[i] = 2 * x[i];")
    theirs = grade(assignment, source)
    monkeypatch.setattr(np.random, "default_rng", None)
    ours = grade(opened(members, tmp_path), source, explain=True, secret=1)
    assert ours.groups[0] == theirs.groups[0] and {"passed", "lucky"} == set(verdicts(ours)[:3])
    assert [group.unchecked for group in ours.groups] == [None, "hidden", "gpu-only", "manual", None]
    assert ours.groups[4].answer == theirs.groups[4].answer
    assert ours.findings[0].smallest in {case.label for case in ours.groups[0].cases}


def test_other_seeds_and_shapes_are_refused(made, tmp_path):
    pack = opened(made[1], tmp_path)
    assert verdicts(grade(pack, twice(), only="n=130")) == ["passed"]
    with pytest.raises(UsageError, match="does not hold the case 'n=5'"):
        grade(pack, twice(), only="n=5")
    with pytest.raises(UsageError, match="leave --seed out"):
        grade(pack, twice(), seed=1)
    with pytest.raises(UsageError, match="is a pack"):
        student_pack(pack, OPTIONS)


def test_it_works_unpacked_and_edited_and_zipped_again(made, tmp_path):
    fingerprint = opened(made[1], tmp_path).fingerprint
    shutil.unpack_archive(tmp_path / "pack.zip", tmp_path / "lab")
    (tmp_path / "lab/starter/twice.cu").write_text(twice(), "utf-8")
    again = shutil.make_archive(tmp_path / "again", "zip", tmp_path, "lab")
    for location in (str(tmp_path / "lab"), again):
        assert load_assignment(location).fingerprint == fingerprint
    assert grade(load_assignment(str(tmp_path / "lab")), twice()).groups[0].score == 50


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2, "assignment": ["another", "layout"]}, "pack format 2 and needs version"),
        ({"grader": "99.0.1"}, "needs version 99.0.1"),
        ({"checksum": "0"}, "is damaged"),
        ({"format": "one"}, "is damaged"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(made, tmp_path, change, message):
    manifest = json.loads(made[1][MANIFEST]) | change
    with pytest.raises(UsageError, match=message):
        opened(made[1] | {MANIFEST: msgspec.json.encode(manifest)}, tmp_path)


def test_a_cut_or_foreign_zip_is_refused(made, tmp_path):
    (tmp_path / "cut.zip").write_bytes(zipped(made[1])[:2000])
    with pytest.raises(UsageError, match=r"damaged .* Download it again"):
        load_assignment(str(tmp_path / "cut.zip"))
    with pytest.raises(UsageError, match="Give the assignment first"):
        opened({"twice.cu": b""}, tmp_path)


@pytest.mark.parametrize("damage", [lambda data: data[::-1], lambda data: data * 1000, None])
def test_damaged_data_is_never_a_verdict(made, tmp_path, monkeypatch, damage):
    data = [name for name in made[1] if name.startswith("cases/") and name != MANIFEST]
    members = {name: it for name, it in made[1].items() if name not in data}
    members |= {name: damage(made[1][name]) for name in data if damage}
    monkeypatch.setattr("grader.judge.packed.PackedSamples.folder", lambda *_: tmp_path / "sample")
    with pytest.raises(UsageError, match="is damaged"):
        grade(opened(members, tmp_path), twice())


def test_outsized_packs_are_neither_made_nor_read(made, tmp_path, monkeypatch):
    monkeypatch.setattr(pack_format, "MAX_DATA_BYTES", 100)
    with pytest.raises(UsageError, match="a pack may hold"):
        student_pack(made[0], OPTIONS)
    with pytest.raises(UsageError, match="a pack may hold"):
        opened(made[1], tmp_path)
    monkeypatch.setattr(pack_format, "MAX_MANIFEST_BYTES", 100)
    with pytest.raises(UsageError, match="larger than 100 bytes"):
        opened(made[1], tmp_path)


def test_names_that_lead_out_of_a_folder_are_refused(made, tmp_path):
    forged = replace(opened(made[1], tmp_path), files={"provided/../../outside.h": b""})
    with pytest.raises(UsageError, match="did not write it"):
        opened({MANIFEST: pack_format.manifest_of(forged)}, tmp_path)


@pytest.mark.parametrize(
    ("path", "changes", "leak"),
    [
        ("provided/spare.cu", {}, "the reference"),
        ("handout/hints.md", {}, "the reference"),
        (
            "starter/twice.cu",
            {"solution": "starter", "reference_source": twice() + "// other"},
            "the model solution",
        ),
    ],
)
def test_a_solution_among_the_handed_out_files_stops_it(tmp_path, path, changes, leak):
    (tmp_path / path).parent.mkdir()
    (tmp_path / path).write_text(f"// Notes\n{twice()}".replace("\n", "\r\n"), "utf-8")
    with pytest.raises(UsageError, match=f"students would get {leak}.* in {path}"):
        student_pack(write_assignment(tmp_path, **changes), OPTIONS)


def test_a_custom_comparison_travels_with_it(tmp_path):
    (tmp_path / "judge.py").write_text(
        "def strict(expected, actual, inputs):\n    if (expected != actual).any(): return 'not exact'\n",
        "utf-8",
    )
    x, y, n = DOUBLING["args"]
    assignment = write_assignment(tmp_path, args=[x, y | {"compare": "judge.py:strict"}, n])
    pack = opened(student_pack(assignment, OPTIONS), tmp_path)
    nearly = twice("if (i < n) y[i] = 2.0000005f * x[i];")
    assert [found.message for found in grade(pack, nearly).findings] == ["not exact"]
    assert zipfile.ZipFile(tmp_path / "pack.zip").testzip() is None
