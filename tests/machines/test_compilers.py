"""g++ and nvcc as distributions, conda, clusters and ccache install them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from grader.backends.host import EmulatedHost
from grader.build.choice import find_toolchain
from grader.build.selftest import remedy
from grader.build.workshop import Workshop
from grader.errors import MachineError
from grader.sandbox import Sandbox, missing
from tests.host.rig import ProgramCall, Rig
from tests.machines.rig import (
    assert_host_code_passes,
    assert_host_line_is_named,
    assert_kernel_is_judged,
    real,
    script,
)
from tests.support import run_grader

SANDBOX = Sandbox(enabled=not missing())


def first_on_path(folder):
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


@pytest.mark.portable
def test_this_machines_own_compilers_grade(tmp_path):
    version = subprocess.check_output(["g++", "-dumpfullversion"], encoding="utf-8").strip()
    if "GRADER_NVCC" not in os.environ:
        assert assert_kernel_is_judged(tmp_path)["run"]["compiler"].endswith(f"g++ {version}")
    assert_host_code_passes(tmp_path)
    assert_host_line_is_named(tmp_path)


def test_a_wrapper_such_as_ccache_is_looked_through(tmp_path, monkeypatch):
    usual = find_toolchain(SANDBOX)
    script(tmp_path / "bin/g++", f'echo used >> {tmp_path}/statistics || exit 1\nexec {real("g++")} "$@"')
    script(tmp_path / "bin/nvcc", f'exec {usual.nvcc.path} "$@"')
    monkeypatch.setenv("PATH", first_on_path(tmp_path / "bin"))
    monkeypatch.setenv("GRADER_NVCC", str(tmp_path / "bin/nvcc"))
    assert find_toolchain(SANDBOX) == usual


def test_a_gxx_that_does_not_work_gives_way_to_the_next(tmp_path, monkeypatch):
    usual = find_toolchain(SANDBOX)
    monkeypatch.setenv("PATH", first_on_path(script(tmp_path / "bin/g++", "exit 1").parent))
    assert find_toolchain(SANDBOX) == usual


@pytest.fixture
def module(tmp_path):
    """A g++ whose assembler, in another module, loads a library from a third by LD_LIBRARY_PATH."""
    usual = find_toolchain(SANDBOX).gxx.programs
    for folder in ("gcc/bin", "binutils/bin", "support/lib"):
        (tmp_path / folder).mkdir(parents=True)
    if not usual["g++"].startswith("/usr/bin/"):
        pytest.skip("it is made from the system's g++")
    shutil.copy(usual["g++"], tmp_path / "gcc/bin/g++")
    for name in ("lib", "lib64", "libexec", "include"):
        (tmp_path / "gcc" / name).symlink_to(f"/usr/{name}")
    library, compile_c = tmp_path / "support/lib/libsupport.so", [usual["g++"], "-xc", "-"]
    subprocess.run([*compile_c, "-shared", "-o", library], input=b"void support(void) {}", check=True)
    main = f"""#include <unistd.h>
    void support(void);
    int main(int count, char** words) {{ support(); execv("{usual["as"]}", words); }}"""
    link = [f"-L{library.parent}", "-lsupport", "-o", tmp_path / "binutils/bin/as"]
    subprocess.run([*compile_c, *link], input=main.encode(), check=True)
    path = f"{tmp_path}/gcc/bin:{tmp_path}/binutils/bin:{os.environ['PATH']}"
    return {"PATH": path, "LD_LIBRARY_PATH": f"{library.parent}:{tmp_path}/unrelated"}


def test_a_cluster_module_gets_its_own_files_and_no_others(tmp_path, module, monkeypatch):
    assert_host_line_is_named(tmp_path, **module)
    for name, value in module.items():
        monkeypatch.setenv(name, value)
    toolchain = find_toolchain(SANDBOX)
    assert toolchain.gxx.programs["as"] == str(tmp_path / "binutils/bin/as")
    assert toolchain.libraries.search_path == str(tmp_path / "support/lib")
    # As for a compiler that was installed with --prefix=$HOME.
    assert not any((tmp_path / "gcc/notes").is_relative_to(path) for path in toolchain.readable)


def test_a_program_that_the_loader_refuses_is_the_machines_fault(tmp_path):
    """And one that only says so is not."""
    toolchain = find_toolchain(SANDBOX)
    rig = Rig(Workshop(toolchain, SANDBOX), EmulatedHost(SANDBOX), None)
    feigning = '#include <stdio.h>\nint main() { fputs("libc.so.6: version not found", stderr); return 127; }'
    build = rig.build({"main.cpp": feigning})
    program = Path(shutil.copytree(Path(build.program).parent, tmp_path / "build"), "program")
    program.write_bytes(program.read_bytes().replace(b"GLIBC_2.", b"GLIBC_9."))
    try:
        assert rig.run(build, ProgramCall()).exit_status == 127
        with pytest.raises(MachineError, match=r"host code cannot start on this machine.*GLIBC_9"):
            rig.run(replace(build, program=str(program)), ProgramCall())
    finally:
        rig.backend.close()


@pytest.mark.parametrize(
    ("said", "fix"),
    [
        ("#error -- unsupported GNU version! gcc versions later than 15 are not supported!", "g++-15"),
        (
            'error: exception specification is incompatible with that of previous function "rsqrt"',
            "latest nvcc",
        ),
        ("host: /lib64/libc.so.6: version `GLIBC_2.38' not found (required by host)", "newer C library"),
        ("cc1plus: error while loading shared libraries: libmpfr.so.4: cannot open", "provides libmpfr.so.4"),
        ("os_defines.h:39:10: fatal error: features.h: No such file or directory", "libc6-dev"),
    ],
)
def test_each_known_fault_has_a_fix_of_its_own(said, fix):
    assert fix in remedy(said)


@pytest.mark.portable
def test_doctor_grades_a_kernel_and_a_host_program(tmp_path):
    finished = run_grader("doctor", cwd=tmp_path, GRADER_PINNED_MANAGED="1")
    assert finished.returncode == 0, finished.stdout
    assert "ok  emulator  a known-good kernel and a host program pass" in finished.stdout


def test_doctor_does_not_trust_an_earlier_build(tmp_path, module):
    module |= {"PATH": module["PATH"].replace(os.environ["PATH"], str(tmp_path / "none"))}
    module |= {"GRADER_NVCC": find_toolchain(SANDBOX).nvcc.path}
    assert "ok  emulator" in run_grader("doctor", cwd=tmp_path, **module).stdout
    (tmp_path / "support/lib/libsupport.so").unlink()
    finished = run_grader("doctor", cwd=tmp_path, **module)
    assert finished.returncode == 3 and "Fix: load the module that provides libsupport.so" in finished.stdout


def test_doctor_says_that_gxx_is_missing(tmp_path):
    finished = run_grader("doctor", cwd=tmp_path, PATH=str(tmp_path))
    assert finished.returncode == 3 and "install g++" in finished.stdout
