"""The autograder zip, unpacked and run in Gradescope's layout."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from grader.author.packing import zipped
from grader.build.choice import find_toolchain
from grader.gradescope.bundle import autograder
from grader.judge.options import Options
from grader.sandbox import Sandbox
from tests.support import twice, write_assignment

GROUPS = [
    {"name": "Public", "points": 60, "shapes": [{"n": [64, 128]}]},
    {"name": "Secret", "points": 30, "shapes": [{"n": 7771}], "hidden": True},
    {"name": "Large", "points": 10, "shapes": [{"n": 2**24}], "gpu_only": True},
]
# What setup.sh would install: the zip's own grader, here with this environment's libraries.
STAND_IN = """#!{python}
import runpy, sys
sys.path[:0] = [{site!r}]
from grader.sandbox import landlock_abi
assert landlock_abi.__file__.startswith({site!r})
if not {landlock}:
    landlock_abi.working_abi = lambda: None
del sys.argv[:3]
runpy.run_module(sys.argv[0], run_name="__main__")
"""


def open_to_all(path):
    return all(folder.stat().st_mode & 0o001 for folder in path.parents)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doubling")
    assignment = write_assignment(folder, twice(before="// REFERENCE_MARK\n"), groups=GROUPS)
    (folder / "autograder.zip").write_bytes(zipped(autograder(assignment, Options(backend="emulator"), 10)))
    return folder / "autograder.zip"


@pytest.fixture(scope="module")
def root(archive):
    if os.geteuid() == 0 and not open_to_all(Path(find_toolchain(Sandbox()).nvcc.path)):
        pytest.skip("a user without rights cannot reach this nvcc")
    with tempfile.TemporaryDirectory(prefix="autograder-") as name:
        root = Path(name)
        root.chmod(0o755)
        shutil.unpack_archive(archive, root / "source")
        shutil.copy(root / "source" / "run_autograder", root)
        shutil.copytree(root / "source" / "grader", root / "runtime" / "site" / "grader")
        (root / "runtime" / "venv" / "bin").mkdir(parents=True)
        (root / "submission").mkdir()
        (root / "results").mkdir()
        (root / "results" / "stdout").touch()
        (root / "submission_metadata.json").write_text("{}", "utf-8")
        yield root


def launch(root, source, landlock=True, python=STAND_IN):
    script = root / "runtime/venv/bin/python"
    script.write_text(
        python.format(python=sys.executable, site=str(root / "runtime/site"), landlock=landlock), "utf-8"
    )
    script.chmod(0o755)
    (root / "submission" / "twice.cu").write_text(source, "utf-8")
    return subprocess.run(["bash", root / "run_autograder"], cwd=root, capture_output=True, encoding="utf-8")


def run(root, source, **machine):
    finished = launch(root, source, **machine)
    assert finished.returncode == 0, finished.stderr
    return json.loads((root / "results" / "results.json").read_text("utf-8"))


def test_the_zip_holds_the_grader_but_no_solution(archive):
    with zipfile.ZipFile(archive) as files:
        assert files.getinfo("run_autograder").external_attr >> 16 & 0o111
        assert {"setup.sh", "grader/judge/grading.py", "grader/build/removed.h"} <= set(files.namelist())
        assert not [name for name in files.namelist() if name.endswith(".cu") and "native" not in name]
        assert not any(b"REFERENCE_MARK" in files.read(name) for name in files.namelist())
        assert b"cuda-toolkit[" in files.read("requirements.txt")


def test_hidden_groups_count_but_stay_hidden(root):
    results = run(root, twice("y[i] = 2 * x[i];"))
    assert results["score"] == 60 + 15
    tests = [(it["name"], it.get("score"), it["visibility"]) for it in results["tests"]]
    assert tests == [("Public", 60, "visible"), ("Secret", 15, "after_published"), ("Large", None, "visible")]
    assert "7771" not in json.dumps(results)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
@pytest.mark.parametrize("name", ["source/seconds", "results/stdout", "submission_metadata.json"])
def test_without_landlock_student_code_still_cannot_read(root, name):
    results = run(root, twice(before=f'#include "{root / name}"\n'), landlock=False)
    assert results["score"] == 0 and "Permission denied" in results["output"]


def raising(error):
    fault = f"""from grader import errors
from grader.judge.grading import Judge
def fail(*_): raise {error}("the cause")
Judge.grade = fail
"""
    return STAND_IN.replace("del sys.argv", f"{fault}del sys.argv")


FAULTS = {
    "killed": ("#!/bin/sh\nkill -9 $$\n", "status 137"),
    "no compiler": (STAND_IN, "GRADER_NVCC"),
    "machine": (raising("errors.MachineError"), "grader: the cause"),
    "assignment": (raising("errors.UsageError"), "grader: the cause"),
    "bug": (raising("KeyError"), "KeyError: 'the cause'"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_leaves_no_results_and_tells_staff_why(root, monkeypatch, fault):
    python, cause = FAULTS[fault]
    if fault == "no compiler":
        monkeypatch.setenv("GRADER_NVCC", "/nonexistent/nvcc")
    results = root / "results" / "results.json"
    results.write_text('{"score": 0}', "utf-8")
    finished = launch(root, twice(), python=python)
    assert finished.returncode == 3 and cause in finished.stdout + finished.stderr
    assert not results.exists()
