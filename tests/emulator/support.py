"""Builds kernels as the grader does, and launches them on NumPy arrays."""

from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np

from grader.backends.emulator import Device, Program
from grader.build.kernel import start_kernel_build
from grader.build.records import Recipe
from grader.judge.machine import Machine
from grader.judge.options import Options

SOURCE = Path(__file__).with_name("kernels.cu")
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"


@cache
def built(debug=False):
    recipe = Recipe({SOURCE.name: SOURCE.read_bytes()}, (SOURCE.name,), debug=debug)
    with closing(Machine(Options(backend="emulator"))) as machine:
        build = start_kernel_build(machine.workshop, recipe).result()
    assert build.ptx, build.findings
    return Program(Path(build.ptx[0]).read_text("utf-8"))


def line_of(text):
    (number,) = (n for n, line in enumerate(SOURCE.read_text("utf-8").splitlines(), 1) if text in line)
    return number


def assembled(body, before=""):
    """The kernel `k`. %r0 holds this thread's word of the argument, and is stored back through %rd0."""
    return Program(
        f"""{HEADER}{before}
        .visible .entry k(.param .u64 data) {{
            .reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .pred %p<4>;
            ld.param.u64 %rd1, [data]; mov.u32 %r1, %tid.x; mad.wide.u32 %rd0, %r1, 4, %rd1;
            ld.global.u32 %r0, [%rd0];
            {body}
            st.global.u32 [%rd0], %r0;
        }}"""
    )


def place(device, array, name=""):
    allocation = device.allocate(array.nbytes, name, array.dtype.name, array.shape)
    allocation.bytes[:] = array.view(np.uint8).ravel()
    allocation.mark_set(0, array.nbytes)
    return allocation


def launch(program, symbol, grid, block, *arguments, shared_bytes=0, device=None, **options):
    """Arrays are updated in place, and integers are passed as they are."""
    device = device or Device(**{"instructions": 2_000_000} | options)
    placed = [place(device, it) if isinstance(it, np.ndarray) else it for it in arguments]
    parameters = b""
    for value, parameter in zip(placed, program.kernels[symbol].parameters, strict=True):
        number = getattr(value, "address", value)
        parameters = parameters.ljust(parameter.offset) + number.to_bytes(
            parameter.size, "little", signed=True
        )
    grid, block = ((*np.atleast_1d(shape).tolist(), 1, 1)[:3] for shape in (grid, block))
    outcome = device.launch(program, symbol, grid, block, shared_bytes, parameters)
    for array, allocation in zip(arguments, placed, strict=True):
        if isinstance(array, np.ndarray):
            array.view(np.uint8).ravel()[:] = allocation.bytes
    return outcome


def kinds(outcome):
    return sorted({(found.kind, found.severity) for found in outcome.findings})


def ints(count):
    return np.zeros(count, np.int32)
