"""A small version of `benchmarks/whole_class.py alike`, and Dask."""

import shutil

import psutil
import pytest

from benchmarks import classes
from benchmarks.clusters import loopback_cluster, wait_for
from tests.course.running import BEFORE_GRADING, Course, finish, grade, injected, published, scores, start

HONEST = {"tiled": 100, "last-tile-dropped": 60, "does-not-compile": 0}
OVERSTEPPING = ["includes-a-file", "reads-a-file", "writes-a-file", "connects"]


def test_misbehaving_students_change_nothing_for_the_rest(tmp_path):
    assignment, targets = classes.host_assignment(tmp_path / "lab"), classes.Targets(tmp_path / "targets")
    kinds = [*classes.misbehaviours(host=True), *HONEST]
    students = classes.write_class(tmp_path / "class", kinds, targets, host=True)
    for jobs in (3, 1):
        grade(assignment, tmp_path / "class", "--out", tmp_path / f"out{jobs}", "--jobs", jobs)
    assert scores(tmp_path / "out3") == {student: HONEST.get(kind, 0) for student, kind in students.items()}
    assert published(tmp_path / "out1") == published(tmp_path / "out3")
    assert targets.breaches() == []


def test_it_is_the_sandbox_that_stops_them(tmp_path):
    assignment, targets = classes.host_assignment(tmp_path / "lab"), classes.Targets(tmp_path / "targets")
    classes.write_class(tmp_path / "class", OVERSTEPPING, targets, host=True)
    grade(assignment, tmp_path / "class", "--out", tmp_path / "out", "--no-sandbox")
    assert list(scores(tmp_path / "out").values()) == [100] * len(OVERSTEPPING)
    assert targets.breaches() == ["file", "network"]


def test_dask_gives_the_same_files_though_a_worker_is_killed(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONWARNDEFAULTENCODING")  # Dask opens its own settings with no encoding.
    course, began = Course(tmp_path, students=6), tmp_path / "began"
    course.grade("--jobs=1")
    local = published(course.out)
    for name in ("students", "private/results"):
        shutil.rmtree(course.out / name)
    # The first worker never finishes its first student, and the second waits until that has begun.
    hooks = [
        f"Path('{began}').touch(); time.sleep(600)",
        f"while not Path('{began}').exists(): time.sleep(0.05)",
    ]
    environments = [injected(tmp_path / f"hook{n}", BEFORE_GRADING.format(it)) for n, it in enumerate(hooks)]
    with loopback_cluster(tmp_path / "cluster", 2, 1, environments.__getitem__) as (
        address,
        scheduler,
        workers,
    ):
        run = start(*course.arguments, "--scheduler", address)
        wait_for(course.reports, run)
        workers[0].kill()
        assert "6 run now" in finish(run)
        assert published(course.out) == local

        began.unlink()
        run = start(*course.arguments, "--scheduler", address, "--seed=1")
        wait_for(psutil.Process(workers[1].pid).children, run)
        scheduler.kill()
        assert "scheduler has gone" in finish(run, status=3)


@pytest.mark.gpu
def test_a_gpus_results_stay_good_on_a_machine_without_one(tmp_path):
    course = Course(tmp_path)
    course.grade("--backend=auto")
    assert scores(course.out) == course.expected
    assert '"gpu"' in (course.out / "students/s00/result.json").read_text("utf-8")
    assert "0 run now" in course.grade("--backend=auto", env={"CUDA_VISIBLE_DEVICES": ""})
    assert "2 run now" in course.grade("--backend=emulator")
