"""An assignment's own Python is confined, and its failures are never a grade."""

import csv
import os
import signal

import numpy as np
import pytest

from grader.author.parallel import in_parallel
from grader.errors import MachineError, UsageError
from grader.judge import custom
from grader.sandbox import Sandbox
from tests.support import DOUBLING, run_grader, twice, write_assignment

VALUES = np.arange(6, dtype="float32").reshape(2, 3)


@pytest.fixture(autouse=True)
def no_worker_is_left():
    yield
    while custom._workers:
        custom._workers.popitem()[1][0].stop()


def with_comparison(folder, body, before=""):
    folder.mkdir(exist_ok=True)
    source = f"import os, sys, time; {before}\ndef accepts(expected, actual, inputs):\n    {body}\n"
    (folder / "judge.py").write_text(source, "utf-8")
    x, y, n = DOUBLING["args"]
    return write_assignment(folder, args=[x, y | {"compare": "judge.py:accepts"}, n])


def ask(assignment, actual=VALUES, inputs=None, sandbox=None):
    return custom.custom_verdict(
        assignment, "judge.py:accepts", VALUES, actual, inputs or {}, sandbox or Sandbox()
    )


def test_arrays_arrive_as_they_are(tmp_path):
    assignment = with_comparison(tmp_path, "return repr([expected, actual, inputs])")
    inputs = {"actual": np.array(True), "m.data": np.zeros((0, 4), "float16"), "t": VALUES.astype("uint64")}
    assert ask(assignment, VALUES[:, ::-1], inputs) == repr([VALUES, VALUES[:, ::-1], inputs])


@pytest.mark.parametrize("returned", [None, "", "größer\nzwei"])
def test_only_none_accepts(tmp_path, returned):
    assert ask(with_comparison(tmp_path, f"print('noise'); return {returned!r}")) == returned


def test_one_other_process_serves_every_case_and_a_fork_has_its_own(tmp_path):
    assignment = with_comparison(tmp_path, "return f'{os.getpid()} {loaded}'", "loaded = time.time_ns()")
    (answer,) = {ask(assignment) for _ in range(20)}
    assert answer.split()[0] != str(os.getpid())
    assert len({answer, *in_parallel([lambda: ask(assignment)] * 2, 2)}) == 3
    assert ask(assignment) == answer


def test_it_can_import_libraries(tmp_path):
    body = "return str(fractions.Fraction(1, 3) + int(numpy.fft.fft([1, 1])[0].real))"
    assert ask(with_comparison(tmp_path, body, "import fractions, numpy.fft")) == "7/3"


def test_it_cannot_touch_files_unless_the_sandbox_is_off(tmp_path):
    for action in (f"os.listdir({str(tmp_path)!r})", f"os.mkdir({str(tmp_path / 'made')!r})"):
        assignment = with_comparison(tmp_path, action)
        with pytest.raises(UsageError, match="line 3: PermissionError"):
            ask(assignment)
    assert not (tmp_path / "made").exists()
    assert ask(assignment, sandbox=Sandbox(enabled=False)) is None


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return inputs['z']", "failed at line 3: KeyError: 'z'"),
        ("return (", "SyntaxError"),
        ("pass\ndel accepts", "no attribute 'accepts'"),
        ("return False", "must return None or a message, not bool"),
        ("sys.exit(0)", "SystemExit"),
        ("os._exit(0)", r"ended its process \(status 0\)"),
        ("os.abort()", r"ended its process \(Aborted\)"),
        ("time.sleep(60)", "had not returned after 2 s"),
        ("while True: print('x' * 100_000)", "output limit"),
        ("raise ValueError('a\\n::error::\\x1b[2J')", r"ValueError: a ::error:: \[2J"),
    ],
)
def test_a_failure_is_the_assignments(tmp_path, monkeypatch, body, said):
    monkeypatch.setattr(custom, "SECONDS", 2)
    with pytest.raises(UsageError, match=f"comparison judge.py:accepts .*{said}"):
        ask(with_comparison(tmp_path, body))
    assert ask(with_comparison(tmp_path, "return 'next'")) == "next"


def test_memory_is_limited_and_large_data_raises_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(custom, "MEMORY_GIB", 1)
    assignment = with_comparison(tmp_path, "held = b'x' * (1100 << 20); time.sleep(0.3)")
    with pytest.raises(UsageError, match="memory limit of 1 GiB"):
        ask(assignment)
    assert ask(assignment, np.zeros(128 << 20, "uint8")) is None


def test_a_worker_that_is_killed_from_outside_is_the_machines_fault(tmp_path):
    assignment = with_comparison(tmp_path, "return str(os.getpid())")
    os.kill(int(ask(assignment)), signal.SIGKILL)
    with pytest.raises(MachineError):
        ask(assignment)


def test_the_commands_end_with_status_2_and_no_grade(tmp_path):
    (tmp_path / "class/ann").mkdir(parents=True)
    (tmp_path / "class/ann/twice.cu").write_text(twice("if (i < n) y[i] = 12345;"), "utf-8")
    # Only this student's output sets it off, so that it gets past whatever tries the assignment first.
    made = tmp_path / "made"
    body = f"if (actual == 12345).any(): os.mkdir({str(made)!r})\n"
    body += "    if (actual != expected).any(): return 'no'"
    with_comparison(tmp_path / "lab", body)
    assert run_grader("pack", "lab", cwd=tmp_path).returncode == 0
    for command in ("check lab.zip class/ann", "grade lab class --out grades"):
        finished = run_grader(*command.split(), "--backend=emulator", cwd=tmp_path)
        assert (finished.returncode, "PermissionError" in finished.stderr) == (2, True)
    assert not made.exists() and not (tmp_path / "grader-out/result.json").exists()
    (row,) = csv.DictReader((tmp_path / "grades/grades.csv").read_text("utf-8-sig").splitlines())
    assert (row["status"], row["score"]) == ("error", "")
