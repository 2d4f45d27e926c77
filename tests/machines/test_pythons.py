"""Other builds of Python, other locales and other kernels."""

import json
import sys
import zipfile

import pytest

from grader.sandbox import missing
from tests.machines.rig import assert_host_code_passes, assert_kernel_is_judged
from tests.support import EXAMPLES, run_grader, twice, write_assignment

pytestmark = pytest.mark.portable
needs_a_sandbox = pytest.mark.skipif(bool(missing()), reason="needs Landlock and seccomp")

WITHOUT_LINUX_EXTRAS = """
import fcntl, mmap, os, re
optional = re.compile(
    r"memfd_create|MFD_.*|pidfd_.*|eventfd.*|pipe2|sched_.*|process_cpu_count|O_(PATH|ASYNC|TMPFILE)|ST_NOEXEC"
    r"|F_(.*SEAL.*|.ETPIPE_SZ|.ETSIG|OFD_.*)|MADV_.*"
)
for module in (fcntl, mmap, os):
    for name in filter(optional.fullmatch, dir(module)):
        delattr(module, name)
"""
RHEL_9 = """
import py_landlock
create = py_landlock.create_ruleset
def refuse_scopes(attributes, *rest):
    attributes.scoped <<= 20  # The kernel itself then refuses them.
    return create(attributes, *rest)
py_landlock.create_ruleset, py_landlock.get_abi_version = refuse_scopes, lambda: 6
"""
LANDLOCK_IN_NAME_ONLY = "import py_landlock; py_landlock.restrict_self = lambda *_: None"
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def test_no_optional_part_of_os_or_fcntl_is_needed(tmp_path):
    assert_host_code_passes(tmp_path, prelude=WITHOUT_LINUX_EXTRAS)


@needs_a_sandbox
def test_a_kernel_that_claims_more_landlock_than_it_has_still_confines(tmp_path):
    assert assert_kernel_is_judged(tmp_path, prelude=RHEL_9)["run"]["sandboxed"]
    (tmp_path / "secret.h").write_text("#error the secret was read", "utf-8")
    (tmp_path / "matmul.cu").write_text(f'#include "{tmp_path}/secret.h"', "utf-8")
    said = run_grader("check", "matmul", "matmul.cu", cwd=tmp_path, prelude=RHEL_9).stdout
    assert "Permission denied" in said and "the secret was read" not in said


@needs_a_sandbox
def test_landlock_that_does_nothing_is_not_called_a_sandbox(tmp_path):
    assert not assert_kernel_is_judged(tmp_path, prelude=LANDLOCK_IN_NAME_ONLY)["run"]["sandboxed"]


@needs_a_sandbox
def test_a_class_with_accents_is_graded_in_an_ascii_locale(tmp_path):
    write_assignment(tmp_path / "übung", title="Übung 1")
    with zipfile.ZipFile(tmp_path / "class.zip", "w") as download:
        download.writestr("Zoë/twice.cu", twice(before='#include "größe.h"\n'))
        download.writestr("Zoë/größe.h", "// naïve\n")
        download.writestr("Łukasz/twice.cu", twice("y[i] = größe;"))
    finished = run_grader(
        "grade", "übung", "class.zip", "--out", "noten", "--backend", "emulator", cwd=tmp_path, **ASCII
    )
    assert finished.returncode == 0, finished.stderr
    results = {
        it.parent.name: json.loads(it.read_bytes()) for it in tmp_path.glob("noten/students/*/result.json")
    }
    assert {name: result["score"] for name, result in results.items()} == {"Zoë": 100, "Łukasz": 0}
    assert results["Łukasz"]["findings"][0]["line"] == 3


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports came with Python 3.15")
def test_a_check_does_not_load_the_course_platforms(tmp_path):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    loaded = run_grader("check", "matmul", EXAMPLES / "naive", cwd=tmp_path, prelude=report).stdout.split()
    assert "grader.intake.submission" in loaded and "grader.intake.platforms" not in loaded
