"""The user's `ulimit`, and a machine that ends a compiler."""

import pytest

from grader.build.choice import find_toolchain
from grader.build.records import Recipe
from grader.build.workshop import Step, Workshop
from grader.errors import MachineError
from grader.sandbox import Sandbox, missing
from tests.machines.rig import HOST_CODE, assert_host_code_passes, assert_kernel_is_judged
from tests.support import run_grader

SANDBOX = Sandbox(enabled=not missing())
SHOW_LIMITS = """
from grader.sandbox import Policy, Sandbox
print(Sandbox(False).run(["bash", "-c", "ulimit -s; ulimit -t"], Policy()).stdout.decode())
"""


def ulimit(name, soft, hard=None):
    hard = hard or f"resource.getrlimit(resource.RLIMIT_{name})[1]"
    return f"import resource; resource.setrlimit(resource.RLIMIT_{name}, ({soft}, {hard}))\n"


@pytest.mark.parametrize("stack", [2 << 20, 64 << 20])
def test_soft_limits_do_not_reach_graded_code(tmp_path, stack):
    prelude = ulimit("STACK", stack) + ulimit("CPU", 100) + SHOW_LIMITS
    assert run_grader("--version", cwd=tmp_path, prelude=prelude).stdout.split()[:2] == ["8192", "unlimited"]


@pytest.mark.parametrize(
    ("name", "limit", "option"),
    [("STACK", 2 << 20, "s"), ("AS", 4 << 30, "v"), ("CPU", 60, "t"), ("FSIZE", 64 << 20, "f")],
)
def test_a_low_hard_limit_is_named_and_is_no_grade(tmp_path, name, limit, option):
    finished = run_grader("check", *HOST_CODE, cwd=tmp_path, prelude=ulimit(name, limit, limit))
    assert finished.returncode == 3 and f"ulimit -H{option}" in finished.stderr


def test_a_limit_on_file_size_allows_kernels_but_not_host_code(tmp_path):
    prelude = ulimit("FSIZE", 256 << 20, 256 << 20)
    assert_kernel_is_judged(tmp_path, prelude=prelude)
    finished = run_grader("check", *HOST_CODE, cwd=tmp_path, prelude=prelude)
    assert finished.returncode == 3 and "ulimit -f unlimited" in finished.stderr


def test_the_least_limits_are_enough(tmp_path):
    least = {"STACK": 8 << 20, "AS": 6 << 30, "DATA": 6 << 30, "CPU": 120}
    prelude = "".join(ulimit(name, limit, limit) for name, limit in least.items())
    assert_host_code_passes(tmp_path, prelude=prelude, GRADER_CACHE=str(tmp_path / "cache"))


@pytest.mark.portable
@pytest.mark.parametrize("unit", ["a.cpp", "a.cu"])
def test_a_compiler_that_the_kernel_kills_is_no_compile_error(unit):
    """The kernel sends SIGKILL at the limit on CPU time, as it does when memory runs out."""
    workshop = Workshop(find_toolchain(SANDBOX), SANDBOX)
    endless = "#define A0 x x\n" + "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40))
    endless += "#define x\nA40\n"

    def command(scratch):
        compiler = " ".join(workshop.toolchain.nvcc_command(scratch)) if unit == "a.cu" else "g++"
        return ["sh", "-c", f"ulimit -t 1; {compiler} -c {unit}"]

    step = Step((), Recipe({unit: endless.encode()}, (unit,)), command, ())
    with pytest.raises(MachineError, match="cut short"):
        workshop.start(step).product()
