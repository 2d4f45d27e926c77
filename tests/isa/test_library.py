"""The math library and WMMA, from CUDA source through the whole emulator."""

import os
import re
import struct

import numpy as np
import pytest

from grader.backends.emulator import Device, Program
from tests.isa import library
from tests.isa.agreement import close, differences
from tests.isa.cases import FIXTURES, load
from tests.isa.compiler import compile_to_ptx

ANSWERS = load(FIXTURES / "library.npz.xz")
COSTLY = re.compile(r" ([jy][01]|cyl_bessel_i0|[lt]gamma|erfcinv|normcdfinv)f?\(")
"""Half of the time goes into compiling these, so only the full comparison has them."""
INEXACT_DOUBLES = re.compile(r" (rsqrt|erfcinv|normcdfinv|[jy][01])\(")
FAST_INTRINSICS = re.compile(r" __(log|log2|sin|cos)f\(")


def launch(program, kernel, warps, *arrays):
    """Returns the last array as the kernel left it."""
    with Device() as device:
        buffers = [device.allocate(array.nbytes) for array in arrays]
        for buffer, array in zip(buffers, arrays, strict=True):
            buffer.bytes[:] = np.frombuffer(array.tobytes(), np.uint8)
            buffer.mark_set(0, array.nbytes)
        parameters = struct.pack(f"<{len(buffers)}Q", *(buffer.address for buffer in buffers))
        outcome = device.launch(program, kernel, (warps, 1, 1), (32, 1, 1), 0, parameters)
        assert (outcome.finished, outcome.findings) == (True, ())
        return buffers[-1].bytes.view(arrays[-1].dtype).reshape(arrays[-1].shape).copy()


def allowed_error(call):
    """Library functions build on .approx instructions, whose last bits are the hardware's own."""
    if FAST_INTRINSICS.search(call):
        return 3, 2**-21
    return (3 if call.startswith("f32") or INEXACT_DOUBLES.search(call) else 0), 0


def test_math_library_agrees_with_the_gpu():
    program = Program(compile_to_ptx(library.source()))
    wrong = {}
    for number, call in enumerate(library.CALLS):
        if COSTLY.search(call) and "ISA_FIXTURES" not in os.environ:
            continue
        theirs = ANSWERS[call]
        sources = library.arguments(call, theirs.size)
        ours = launch(program, f"k{number}", theirs.size // 32, sources, np.zeros_like(theirs))
        if found := differences(
            close(ours, theirs, call.split()[0], *allowed_error(call)), sources, ours, theirs
        ):
            wrong[call] = found
    assert not wrong


PRODUCTS = {
    "16, 16, 16, __half, __half, float": (np.float16, np.float32),
    "32, 8, 16, __half, __half, __half": (np.float16, np.float16),
    "8, 32, 16, signed char, signed char, int": (np.int8, np.int32),
    "16, 16, 8, precision::tf32, float, float": (np.float32, np.float32),
    "8, 8, 4, double, double, double": (np.float64, np.float64),
}
WMMA = """#include <mma.h>
using namespace nvcuda::wmma;
template <int M, int N, int K, class Held, class In, class Out>
__device__ void product(void* A, void* B, void* C) {
  fragment<matrix_a, M, N, K, Held, row_major> a;
  fragment<matrix_b, M, N, K, Held, col_major> b;
  fragment<accumulator, M, N, K, Out> c;
  load_matrix_sync(a, (In*)A, K);
  load_matrix_sync(b, (In*)B, K);
  load_matrix_sync(c, (Out*)C, N, mem_row_major);
  mma_sync(c, a, b, c);
  store_matrix_sync((Out*)C, c, M, mem_col_major);
}
"""


@pytest.fixture(scope="module")
def products():
    kernels = (
        f'extern "C" __global__ void k{i}(void* A, void* B, void* C) {{ product<{kind}>(A, B, C); }}\n'
        for i, kind in enumerate(PRODUCTS)
    )
    return Program(compile_to_ptx(WMMA + "".join(kernels)))


@pytest.mark.parametrize(("number", "kind"), list(enumerate(PRODUCTS)))
def test_wmma_loads_multiplies_and_stores(products, number, kind):
    m, n, k = map(int, kind.split(",")[:3])
    factor, total = PRODUCTS[kind]
    a, b, c = (np.random.default_rng(i).integers(-5, 6, s) for i, s in enumerate([(m, k), (k, n), (m, n)]))
    result = launch(products, f"k{number}", 1, a.astype(factor), b.T.astype(factor), c.astype(total))
    assert np.array_equal(result.reshape(n, m).T, a @ b + c)
