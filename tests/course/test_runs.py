import json
import os
import resource
import signal

import psutil
import pytest

from benchmarks.clusters import wait_for
from tests.course.running import (
    BEFORE_GRADING,
    HALF_RIGHT,
    RIGHT,
    SPEC,
    Course,
    finish,
    grade,
    injected,
    scores,
    start,
)


def test_a_rerun_runs_only_what_changed(tmp_path):
    course = Course(tmp_path)
    assert "2 run now" in course.grade()
    assert scores(course.out) == {"s00": 10, "s01": 6}
    secret = (course.out / "private/secret-seed").read_bytes().strip()
    for private in (secret, bytes(tmp_path)):
        assert not any(private in path.read_bytes() for path in course.out.glob("students/*/*"))
    assert (
        json.loads((course.out / "students/s01/result.json").read_text("utf-8"))["run"]["assignment"]
        == "twice.zip"
    )

    course.spec.write_text(SPEC.replace("points: 6", "points: 16"), "utf-8")
    (course.out / "students/s00/report.html").unlink()
    course.grade(env={"GRADER_NVCC": "/nonexistent"})
    assert scores(course.out) == {"s00": 20, "s01": 16}
    assert (course.out / "students/s00/report.html").exists()

    course.hand_in("s01", RIGHT)
    assert "1 run now, 1 unchanged" in course.grade()
    assert scores(course.out) == {"s00": 20, "s01": 20}
    assert "1 run now" in course.grade("--regrade=s00")
    assert "2 run now" in course.grade("--seed=1", "--jobs=1")
    assert (course.out / "private/secret-seed").read_bytes().strip() == secret
    (course.out / "private/secret-seed").write_text("5\n", "utf-8")
    assert "2 run now" in course.grade("--jobs=1")
    course.spec.write_text(SPEC.replace("N: 32", "N: 30"), "utf-8")
    assert "2 run now" in course.grade("--jobs=1")


def test_from_the_download_to_the_gradebook(tmp_path):
    course = Course(tmp_path, students=0)
    large = "  - {name: Large, points: 5, gpu_only: true, shapes: [{N: 32}]}\n"
    course.spec.write_text(f"{SPEC}{large}questions: [{{name: why, text: Why, points: 10}}]\n", "utf-8")
    course.submissions.mkdir()
    (course.submissions / "leeann_3141_901_twice-1.cu").write_text(RIGHT, "utf-8")
    (course.submissions / "diazbo_LATE_3142_902_twice.cu").write_text(HALF_RIGHT, "utf-8")
    (course.submissions / "notes.txt").write_text("mine", "utf-8")
    book, late = tmp_path / "book.csv", tmp_path / "late.csv"
    book.write_text(
        "Student,ID,Section,Lab (1)\nPoints Possible,,,100\nAnn,3141,,\nBo,3142,,\nCy,3143,,\n", "utf-8"
    )

    said = course.grade("--roster", book, "--gradebook", book)
    for words in ("2 incomplete, 1 absent", "--without-gpu-groups", "Not graded: notes.txt", "0 of 3 rows"):
        assert words in said
    marks = course.out / "marks.csv"
    marks.write_text(marks.read_text("utf-8").replace("why,,10,", "why,8,10,Good"), "utf-8")
    late.write_text("student,item,points\n3142,late,10%\n", "utf-8")
    options = ("--gradebook", book, "--without-gpu-groups", "--absent-zero")
    assert "0 run now" in course.grade("--marks", late, *options)
    final = {"3143": 0, "diazbo_3142": 12, "leeann_3141": 18}
    assert scores(course.out) == final
    assert (course.out / "upload.csv").read_text("utf-8").split()[-3:] == [
        "Ann,3141,,90",
        "Bo,3142,,60",
        "Cy,3143,,0",
    ]
    assert "Late penalty" in (course.out / "students/diazbo_3142/report.html").read_text("utf-8")

    assert "as before" in course.grade("--seed=2", "--jobs=1", *options)
    assert scores(course.out) == final
    late.unlink()
    assert "which is gone" in course.grade(*options, status=2)
    course.grade("--marks", os.devnull, "--seed=2", *options[2:])
    assert scores(course.out) == final | {"diazbo_3142": 14}
    assert not (course.out / "upload.csv").exists()


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_run_that_was_ended_leaves_no_process_and_resumes(tmp_path, how, status):
    course = Course(tmp_path, students=4)
    stalls = injected(tmp_path / "hook", BEFORE_GRADING.format("time.sleep(600 * (student == 's02'))"))
    run = start(*course.arguments, "--jobs=1", env=stalls, process_group=0)
    wait_for(lambda: course.reports() == 2, run)
    assert "another `grader grade`" in course.grade(status=2)
    children = psutil.Process(run.pid).children(recursive=True)
    (os.killpg if how == signal.SIGINT else os.kill)(run.pid, how)
    finish(run, status)
    assert children and all(_has_ended(child) for child in children)
    assert not (course.out / "grades.csv").exists()
    assert "2 run now, 2 unchanged" in course.grade("--jobs=1")
    assert scores(course.out) == course.expected


def _has_ended(process):
    try:
        process.wait(0.2)
    except psutil.TimeoutExpired:
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_results_that_could_not_be_written_or_are_damaged_are_made_again(tmp_path):
    course = Course(tmp_path)
    course.grade("--jobs=1")
    course.spec.write_text(SPEC.replace("points: 6", "points: 7"), "utf-8")
    full = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))  # noqa: E731
    assert "the same command goes on" in course.grade(status=3, preexec_fn=full)
    assert not (course.out / "grades.csv").exists()
    next(course.out.glob("private/results/*")).write_text('{"format": 1, "ti', "utf-8")
    assert "1 run now" in course.grade()
    assert scores(course.out) == {"s00": 11, "s01": 7}
    assert sorted(path.name for path in course.out.glob("students/s00/*")) == ["report.html", "result.json"]


def test_a_fault_is_retried_once_and_is_never_a_score(tmp_path):
    course, log = Course(tmp_path, students=3), tmp_path / "tries"
    log.touch()
    faults = f"""tries = Path('{log}').read_text('utf-8')
    Path('{log}').write_text(tries + student, 'utf-8')
    if student == 's00' and student not in tries: os.kill(os.getpid(), 9)
    if student == 's01': raise KeyError('oops')"""
    said = course.grade("--jobs=1", env=injected(tmp_path / "hook", BEFORE_GRADING.format(faults)), status=3)
    assert log.read_text("utf-8") == "s00s01s02s00s01"
    assert "s01: The grader failed" in said and "oops" in (course.out / "index.html").read_text("utf-8")
    assert scores(course.out) == course.expected | {"s01": "error"}
    assert "1 run now" in course.grade()
    assert scores(course.out) == course.expected


def test_without_a_sandbox_it_refuses_unless_told(tmp_path):
    course = Course(tmp_path, students=1)
    env = injected(tmp_path / "hook", "import grader.sandbox; grader.sandbox.missing = lambda: 'no Landlock'")
    said = course.grade(env=env, status=3)
    assert "no Landlock" in said and "--no-sandbox" in said and not course.reports()
    assert "without the sandbox" in course.grade("--no-sandbox", env=env)
    assert not json.loads((course.out / "students/s00/result.json").read_text("utf-8"))["run"]["sandboxed"]


def test_a_broken_machine_or_assignment_grades_nobody(tmp_path):
    course = Course(tmp_path)
    assert "GRADER_NVCC" in course.grade(env={"GRADER_NVCC": "/nonexistent"}, status=3)
    (tmp_path / "reference.cu").write_text("nonsense", "utf-8")
    assert "reference fails" in course.grade("--jobs=1", status=2)
    assert not course.reports() and not (course.out / "grades.csv").exists()


def test_a_wrong_call_loses_nothing(tmp_path):
    course = Course(tmp_path)
    (tmp_path / "grades.csv").write_text("the instructor's own", "utf-8")
    assert "would be overwritten" in grade(course.spec, course.submissions, "--out", tmp_path, status=2)
    assert "taken for a student" in grade(course.spec, ".", cwd=course.submissions, status=2)
    (tmp_path / "empty").mkdir()
    assert "no submissions" in grade(course.spec, tmp_path / "empty", "--out", course.out, status=2)
    assert (tmp_path / "grades.csv").read_text("utf-8") == "the instructor's own"
