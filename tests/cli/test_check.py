import json
import shutil
import tarfile

import pytest

from tests.support import EXAMPLES, run_grader, twice, write_assignment


def result_in(folder):
    assert "<html" in (folder / "grader-out" / "report.html").read_text("utf-8")
    return json.loads((folder / "grader-out" / "result.json").read_text("utf-8"))


def test_a_right_kernel_passes_under_any_name(tmp_path):
    shutil.copy(EXAMPLES / "tiled" / "matmul.cu", tmp_path / "my attempt.cu")
    assert run_grader("check", "matmul", "my attempt.cu", cwd=tmp_path).returncode == 0
    result = result_in(tmp_path)
    assert (result["format"], result["score"], result["max_score"], result["findings"]) == (1, 100, 100, [])
    assert sum(len(group["cases"]) for group in result["groups"]) >= 40


def test_a_partly_right_kernel_falls_short_unless_the_bar_is_lower(tmp_path):
    with tarfile.open(tmp_path / "work.tar.gz", "w:gz") as archive:
        archive.add(EXAMPLES / "multiples-of-16", "lab")
    finished = run_grader("check", "matmul", "work.tar.gz", "--junit", "ci/junit.xml", cwd=tmp_path)
    assert finished.returncode == 1 and "out-of-bounds" in (tmp_path / "ci" / "junit.xml").read_text("utf-8")
    result = result_in(tmp_path)
    first = result["findings"][0]
    assert (result["score"], first["kind"], first["file"], first["line"]) == (
        60,
        "out-of-bounds",
        "matmul.cu",
        10,
    )
    assert run_grader("check", "matmul", "work.tar.gz", "--min-score", "60", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("contents", [None, b"", b"\x7fELF\x00\x00\x01"], ids=["missing", "empty", "binary"])
def test_an_unusable_file_gets_a_finding_and_a_report(tmp_path, contents):
    if contents is not None:
        (tmp_path / "matmul.cu").write_bytes(contents)
    assert run_grader("check", "matmul", "matmul.cu", cwd=tmp_path).returncode == 1
    assert [found["kind"] for found in result_in(tmp_path)["findings"]] == ["missing-file"]


def test_a_missing_compiler_is_never_a_zero(tmp_path):
    finished = run_grader("check", "matmul", EXAMPLES / "naive", cwd=tmp_path, PATH=str(tmp_path))
    assert finished.returncode == 3 and "install g++" in finished.stderr
    assert not (tmp_path / "grader-out").exists()


def test_a_broken_compiler_is_never_a_zero(tmp_path):
    (tmp_path / "bin").mkdir()
    broken = tmp_path / "bin" / "g++"
    broken.write_text('#!/bin/sh\n[ "$1" = -dumpfullversion ] && echo 99.0.0\n', "utf-8")
    broken.chmod(0o755)
    finished = run_grader("check", "matmul", EXAMPLES / "naive", cwd=tmp_path, PATH=str(broken.parent))
    assert finished.returncode == 3 and "Fix:" in finished.stderr


def test_asking_for_an_absent_gpu_is_the_machines_fault(tmp_path):
    arguments = ("check", "matmul", EXAMPLES / "naive", "--backend", "gpu")
    finished = run_grader(*arguments, cwd=tmp_path, CUDA_VISIBLE_DEVICES="")
    assert finished.returncode == 3 and "--backend emulator" in finished.stderr


def test_wrong_calls_are_exit_2(tmp_path):
    write_assignment(tmp_path / "flags", flags=["--no-such-flag"])
    (tmp_path / "twice.cu").write_text(twice(), "utf-8")
    for arguments in (["twice.cu", "matmul"], ["matmul"], ["flags", "twice.cu"]):
        assert run_grader("check", *arguments, cwd=tmp_path).returncode == 2
