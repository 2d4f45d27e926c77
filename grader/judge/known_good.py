"""The grader's own code for a control, where the assignment has no model solution to offer."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

import numpy as np

from grader.backends.emulator.limits import refusal_for_any_kernel
from grader.backends.records import Array, Job, KernelCall, ProgramCall
from grader.build.kernel import start_kernel_build
from grader.build.records import Recipe
from grader.build.selftest import remedy
from grader.build.toolchain import PROVIDED
from grader.cases.plan import Case
from grader.errors import MachineError
from grader.findings import Finding, errors
from grader.intake.names import HEADERS
from grader.judge.calls import call_of
from grader.judge.machine import Machine
from grader.spec.models import Part

THREADS = 32
INSTRUCTIONS, SECONDS = 1_000_000, 60
UNIT = "grader-control.cu"
KERNEL = """extern "C" __global__ void squares(int* out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }
"""
PROGRAM = f"""#include <cstdio>
{KERNEL}int main() {{
    int *device, host[{THREADS}] = {{0}};
    cudaMalloc(&device, sizeof host);
    squares<<<1, {THREADS}>>>(device);
    cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
    cudaFree(device);
    for (int i = 0; i < {THREADS}; ++i) printf("%d ", host[i]);
}}
"""
USUAL_HEADERS = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
"""A provided header may count on its user to have included these."""
_LACKS_SOMETHING = re.compile(
    r"undefined|declared|does not name|member|incomplete|not a t|must be a class|"
    r"no storage class|#error|No such file"
)


def run(machine: Machine, part: Part) -> None:
    """Builds and runs code of the part's kind with the part's flags, on every backend."""
    from grader.build.host import HostEntry, start_host_build

    out = Array("out", "int32", (THREADS,), "output")
    call = KernelCall("squares", (1, 1, 1), (THREADS, 1, 1), 0, (out,)) if part.kernel else ProgramCall()
    for backend in machine.backend_names:
        workshop = (machine.gpu_workshop if backend == "gpu" else None) or machine.workshop
        recipe = Recipe(
            {UNIT: (KERNEL if part.kernel else PROGRAM).encode()},
            (UNIT,),
            flags=tuple(part.flags),
            gpu_arch=machine.gpu.arch if machine.gpu and backend == "gpu" else None,
        )
        start = (
            start_kernel_build(workshop, recipe)
            if part.kernel
            else start_host_build(workshop, recipe, HostEntry())
        )
        build = start.result()
        _demand_clean(part, backend, build.findings)
        machine.release()
        execution = machine.run(Job(build, call, INSTRUCTIONS, SECONDS), on_gpu=backend == "gpu")
        machine.release()
        _demand_clean(part, backend, execution.findings)
        got = (
            execution.outputs.get("out", [])
            if part.kernel
            else execution.stdout.decode(errors="replace").split()
        )
        if list(map(str, got)) != list(map(str, np.arange(THREADS) ** 2)):
            _demand_clean(part, backend, (Finding("wrong-output", "its output is wrong"),))


def _demand_clean(part: Part, backend: str, findings: tuple[Finding, ...]) -> None:
    for found in errors(findings):
        said = f"{found.message}\n{found.detail[:1000]}".strip()
        flags = f" with the flags {' '.join(part.flags)}" if part.flags else ""
        raise MachineError(
            f"nobody can be graded, since the grader's own {'kernel' if part.kernel else 'host program'} "
            f"fails on the {backend}{flags}: {said}\nFix: {remedy(said) or 'run `grader doctor`'}"
        )


def provided_in_use(part: Part, provided: Mapping[str, bytes], sources: Mapping[str, bytes]) -> set[str]:
    """The sources that are linked, and the headers that are included."""
    lines = b"\n".join(line for text in sources.values() for line in text.split(b"\n") if b"include" in line)
    named = {name for name in _headers(provided) if PurePosixPath(name).name.encode() in lines}
    return named | _linked(part)


def error_in(
    machine: Machine,
    part: Part,
    case: Case,
    provided: dict[str, bytes],
    starter: dict[str, bytes],
    name: str,
) -> Finding | None:
    """Of a provided file by itself, unless the student's code may be meant to supply what it lacks."""
    from grader.build.host.units import Unit

    unit = f"{PROVIDED}/{name}" if name in _linked(part) else UNIT
    text = f'{USUAL_HEADERS}#include "{name}"\nint grader_after_the_header;\n'
    sources = {it: starter[it] for it in starter.keys() - provided.keys()} | {UNIT: text.encode()}
    recipe = Recipe(sources, (unit,), provided, defines=dict(case.defines), flags=tuple(part.flags))
    found = Unit(machine.workshop, recipe, unit, with_cuda=True).failure()
    if found and found.kind == "compile-error" and found.file in (None, UNIT):
        return None if _LACKS_SOMETHING.search(found.message) else found
    return None


def refusal_of_launch(part: Part, case: Case) -> Finding | None:
    call = call_of(part, case, {}, "")
    assert isinstance(call, KernelCall)
    return refusal_for_any_kernel(call.grid, call.block)


def _headers(provided: Mapping[str, bytes]) -> set[str]:
    """Other files, such as `.inc`, may be fragments that cannot stand alone."""
    return {name for name in provided if name.endswith(HEADERS)}


def _linked(part: Part) -> set[str]:
    return set() if part.kernel else {*part.link, *filter(None, [part.adapter])}
