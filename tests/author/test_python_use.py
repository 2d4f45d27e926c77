import os
import signal
import subprocess
import sys

import pytest

import grader
from tests.support import DOUBLING, ROOT, twice, write_assignment

UNGUARDED = twice("y[i] = 2 * x[i];")
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}


def test_the_python_call_returns_a_report_that_displays(tmp_path, monkeypatch):
    write_assignment(tmp_path / "lab")
    (tmp_path / "-mine.cu").write_text(UNGUARDED, "utf-8")
    monkeypatch.chdir(tmp_path)
    report = grader.check(tmp_path / "lab", "-mine.cu", backend="emulator")
    assert (report.passed, report.findings[0].kind, report.findings[0].line) == (False, "out-of-bounds", 3)
    assert repr(report) == "<Doubling: 62.5 / 100>" and report._repr_html_().startswith("<iframe")
    assert sorted(os.listdir()) == ["-mine.cu", "lab"]  # noqa: PTH208
    with pytest.raises(grader.UsageError, match="Did you mean `matmul`"):
        grader.check("matmull", "-mine.cu")


def test_the_pytest_helper_makes_one_test_of_each_case(tmp_path):
    large = {"name": "Large", "points": 1, "shapes": [{"n": 2**24}], "gpu_only": True}
    write_assignment(tmp_path / "lab", groups=[*DOUBLING["groups"], large])
    (tmp_path / "mine.cu").write_text(UNGUARDED, "utf-8")
    (tmp_path / "test_mine.py").write_text(
        "from grader.testing import case_tests\n"
        "test_twice = case_tests('lab', 'mine.cu', backend='emulator')\n",
        "utf-8",
    )
    command = [sys.executable, "-m", "pytest", "-q", "-rf"]
    environment = ENVIRONMENT | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    said = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
    ).stdout
    assert "3 failed, 1 passed, 1 skipped" in said
    assert "test_twice[All: n=65]" in said and "n=65: right only by luck" in said and "twice.cu:3" in said


def test_watch_checks_again_after_a_save_but_not_after_its_own_report(tmp_path):
    write_assignment(tmp_path / "lab")
    (tmp_path / "twice.cu").write_text(UNGUARDED, "utf-8")
    command = [sys.executable, "-m", "grader", "check", "lab", ".", "--watch", "--backend", "emulator"]
    with subprocess.Popen(
        ["timeout", "--foreground", "120", *command],
        cwd=tmp_path,
        # Ctrl-C can fall between the opening of a folder and its `with`, inside os.walk.
        env=ENVIRONMENT | {"PYTHONWARNINGS": "error,ignore:unclosed scandir iterator:ResourceWarning"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:

        def next_check():
            lines = []
            while "watching" not in (line := process.stdout.readline()) and line:
                lines.append(line)
            return "".join(lines)

        assert "62.5 / 100" in next_check()
        (tmp_path / "twice.cu").write_text(twice(), "utf-8")
        assert "Doubling: 100 / 100" in next_check()
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == ("", 0)
