"""A GPU that is present but old. The builds for it are real, and the emulator stands in for the card."""

import pytest
from msgspec.structs import replace

from grader.backends.gpu.probe import Gpu
from grader.backends.records import Execution
from grader.build import choice, kernel
from grader.errors import ExitStatus, MachineError
from grader.findings import Finding
from grader.judge import machine
from grader.judge.options import Options
from grader.result.scoring import exit_status
from grader.sandbox import Sandbox
from tests.support import errors_of, grade, twice, verdicts, write_assignment

T4, A100 = Gpu("T4", "sm_75", "t4", (13, 0)), Gpu("A100", "sm_80", "a100", (13, 0))
KEPLER = Gpu("K80", "sm_37", "k80", (13, 0))
LARGE = 256
GROUPS = [
    {"name": "Small", "points": 60, "shapes": [{"n": [64, 65]}]},
    {"name": "Large", "points": 30, "shapes": [{"n": LARGE}], "gpu_only": True},
    {
        "name": "Fast",
        "points": 10,
        "shapes": [{"n": 128}],
        "speed": {"baseline": "reference.cu", "bands": {2: 1}},
    },
]
NEEDS_AMPERE = "if (i < n) y[i] = 2 * x[i] + __reduce_add_sync(__activemask(), 0);"
ONLY_ON_AMPERE = "\n#if __CUDA_ARCH__ >= 800\nif (i < n) y[i] = 2 * x[i];\n#endif"
WRONG_WHEN_LARGE = f"if (i < n) y[i] = n == {LARGE} ? 0 : 2 * x[i];"


@pytest.fixture
def install(monkeypatch):
    emulate = machine.Machine.run

    def compile_with_nvcc(source, nvcc, flags, module):
        module.with_suffix(".cu").write_text(source, "utf-8")
        return [nvcc, "-fatbin", *flags, str(module.with_suffix(".cu"))]

    def install(*gpus, refuses=lambda job: False):
        def run(self, job, on_gpu):
            assert job.build.gpu_binary or not on_gpu
            if on_gpu and refuses(job):
                return Execution(False, (Finding("launch-error", "too much shared memory"),))
            execution = emulate(self, replace(job, timed_calls=0), on_gpu=False)
            return replace(execution, milliseconds=(1.0,) * job.timed_calls)

        monkeypatch.setattr(machine, "find_gpus", lambda _: list(gpus))
        monkeypatch.setattr(machine, "pycuda_present", lambda: True)
        monkeypatch.setattr(machine.Machine, "run", run)
        monkeypatch.setattr(kernel, "_pycuda_compiler", compile_with_nvcc)

    return install


@pytest.fixture
def assignment(tmp_path):
    return write_assignment(tmp_path, groups=GROUPS)


def test_code_that_an_old_gpu_can_run_earns_its_points(install, assignment):
    install(T4)
    result = grade(assignment, twice(), backend="auto")
    assert (result.score, result.findings, result.run.device) == (100, (), "T4")


@pytest.mark.parametrize("backend", ["auto", "gpu"])
@pytest.mark.parametrize("body", [NEEDS_AMPERE, ONLY_ON_AMPERE], ids=["does not build", "does nothing"])
def test_code_that_needs_a_newer_gpu_is_graded_as_with_none(install, assignment, body, backend):
    without = grade(assignment, twice(body))
    install(T4)
    result = grade(assignment, twice(body), backend=backend)
    assert (result.score, result.unchecked_points) == (without.score, without.unchecked_points) == (60, 40)
    assert exit_status(result) == ExitStatus.PASSED
    (note,) = result.findings
    assert (note.kind, note.severity) == ("unsupported", "warning") and "T4" in note.message


@pytest.mark.parametrize(("gpu", "verdict"), [(T4, "unchecked"), (A100, "failed")])
def test_a_launch_that_only_an_old_gpu_refuses_costs_nothing(install, assignment, gpu, verdict):
    source = twice().replace("int n", "unsigned n")
    install(gpu, refuses=lambda job: job.call.symbol.endswith("j") and job.call.grid[0] == LARGE // 64)
    assert verdicts(grade(assignment, source, backend="auto"))[:3] == ["passed", "passed", verdict]


def test_an_old_gpu_still_finds_what_is_wrong_at_large_sizes(install, assignment):
    install(T4)
    result = grade(assignment, twice(WRONG_WHEN_LARGE), backend="auto")
    assert (result.score, result.unchecked_points) == (60, 0) and "wrong-output" in errors_of(result)


def test_a_reference_that_needs_a_newer_gpu_leaves_the_emulator(install, tmp_path):
    install(T4)
    result = grade(write_assignment(tmp_path, twice(NEEDS_AMPERE), groups=GROUPS), twice(), backend="auto")
    assert (result.score, result.unchecked_points, result.run.backends) == (60, 40, ("emulator",))


@pytest.mark.parametrize(
    ("gpu", "why"),
    [(KEPLER, "cannot build for sm_37"), (replace(A100, driver=(11, 4)), "supports only CUDA 11")],
)
def test_a_gpu_that_no_nvcc_here_suits_is_left_out_with_the_reason(install, gpu, why):
    install(gpu)
    alone = machine.Machine(Options())
    assert alone.backend_names == ("emulator",) and why in alone.notices[0]
    with pytest.raises(MachineError, match=f"{why}.*--backend emulator"):
        machine.Machine(Options(backend="gpu"))


def test_another_nvcc_builds_for_the_gpu_while_the_emulator_keeps_its_own(install, monkeypatch):
    other = choice.find_toolchain(Sandbox())
    usual = replace(other, nvcc=replace(other.nvcc, version="99.0.0", architectures=("sm_990",)))
    monkeypatch.setattr(machine, "find_toolchain", lambda _: usual)
    install(A100)
    both = machine.Machine(Options())
    assert (both.workshop.toolchain, both.gpu_workshop.toolchain) == (usual, other)
    assert other.nvcc.path in both.notices[0]


def test_an_old_card_beside_a_recent_one_is_not_used(install):
    install(T4, A100)
    assert {machine.Machine(Options(gpu=slot)).gpu for slot in range(4)} == {A100}
