"""Whatever happens to a stored file, a run ends with the right grades or with none."""

import random
import shutil
from typing import get_args

import pytest

from grader.cache.trimming import Area
from tests.faults import lab


def delete(path, others, rng):
    path.unlink()


def cut(path, others, rng):
    path.write_bytes(path.read_bytes()[: rng.randrange(path.stat().st_size or 1)])


def zero(path, others, rng):
    path.write_bytes(bytes(path.stat().st_size))


def swap(path, others, rng):
    """For the same file of another entry or student, where there is one."""
    different = [it for it in others.items() if it[1] != others[path]]
    path.write_bytes(rng.choice([it for it in different if it[0].name == path.name] or different)[1])


WAYS = pytest.mark.parametrize("damage", [delete, cut, zero, swap])
RESULTS_FILES = [
    *(
        "private/results/*",
        "private/secret-seed",
        "private/record.json",
        "private/sheets.json",
        "private/lock",
    ),
    *("private/last-marks.csv", "students/*/result.json", "students/*/report.html"),
    *("grades.csv", "index.html", "inputs.csv", "upload.csv", "marks.csv"),
]


def contents(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def published(course):
    return contents(course / "out/students")


@WAYS
@pytest.mark.parametrize("area", get_args(Area))
def test_a_damaged_cache_is_made_again(course, area, damage):
    """One file of every entry, taking turns between the kinds of file."""
    rng, others, reports = (
        random.Random(f"{area} {damage.__name__}"),
        contents(course / "cache"),
        published(course),
    )
    entries = sorted((course / "cache" / area).iterdir())
    assert entries
    hits = dict.fromkeys((path.name for path in others), 0)
    for entry in entries:
        path = min(sorted(entry.iterdir(), reverse=True), key=lambda it: hits[it.name] + rng.random())
        hits[path.name] += 1
        damage(path, others, rng)
    for name in ("private/results", "students"):
        shutil.rmtree(course / "out" / name)
    finished = lab.grade(course)
    assert (finished.returncode, lab.final_grades(course)) == (0, lab.GRADES), finished.stderr
    assert published(course) == reports


@WAYS
@pytest.mark.parametrize("pattern", RESULTS_FILES)
def test_a_damaged_results_folder_gives_the_right_grades_or_none(course, pattern, damage):
    rng, others, reports = (
        random.Random(f"{pattern} {damage.__name__}"),
        contents(course / "out"),
        published(course),
    )
    paths = sorted((course / "out").glob(pattern))
    assert paths
    alike = {path: others[path] for path in paths}
    for path in paths:
        damage(path, alike if len(set(alike.values())) > 1 else others, rng)
    before = contents(course / "out")
    finished = lab.grade(course)
    if finished.returncode == 0:
        assert (lab.final_grades(course), published(course)) == (lab.GRADES, reports)
    else:
        assert finished.returncode == 2 and any(path.name in finished.stderr for path in paths), (
            finished.stderr
        )
        assert contents(course / "out").items() >= before.items()
