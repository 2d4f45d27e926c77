"""The emulator's speed on one core with every check on, beside plain gcc loops: python benchmarks/emulator.py

Times are CPU seconds, the best of three runs.
"""

import ctypes
import struct
import subprocess
import tempfile
import time
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grader.backends.emulator import Device, Program, launch, prepare
from grader.build.kernel import start_kernel_build
from grader.build.records import Recipe
from grader.judge.machine import Machine
from grader.judge.options import Options

KERNELS = b"""
extern "C" __global__ void naive(const float* A, const float* B, float* C, int n) {
    int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
    if (row >= n || col >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += A[row * n + k] * B[k * n + col];
    C[row * n + col] = sum;
}

extern "C" __global__ void tiled(const float* A, const float* B, float* C, int n) {
    __shared__ float As[16][16], Bs[16][16];
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;
    float sum = 0;
    for (int t = 0; t < n; t += 16) {
        As[ty][tx] = row < n && t + tx < n ? A[row * n + t + tx] : 0;
        Bs[ty][tx] = col < n && t + ty < n ? B[(t + ty) * n + col] : 0;
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += As[ty][k] * Bs[k][tx];
        __syncthreads();
    }
    if (row < n && col < n) C[row * n + col] = sum;
}

extern "C" __global__ void reduce(const float* x, float* sums, int n) {
    __shared__ float part[256];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    part[t] = i < n ? x[i] : 0;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) part[t] += part[t + half];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = part[0];
}

extern "C" __global__ void histogram(const float* x, int* bins, int n) {
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < n) atomicAdd(&bins[(int)(x[i] * 255)], 1);
}

extern "C" __global__ void stencil(const float* x, float* y, int n) {
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i > 0 && i < n - 1) y[i] += x[i - 1] + x[i] + x[i + 1];
}
"""
LOOPS = """
void multiply(const float* A, const float* B, float* C, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int k = 0; k < n; k++) sum += A[i * n + k] * B[k * n + j];
            C[i * n + j] = sum;
        }
}
"""


class Work(NamedTuple):
    kernel: str
    n: int
    amount: int
    unit: str
    arrays: list[np.ndarray]
    grid: tuple[int, int, int]
    block: tuple[int, int, int]


def matmul(kernel, n):
    arrays = list(np.random.default_rng(0).random((3, n, n), np.float32))
    return Work(kernel, n, n**3, "multiply-adds", arrays, (ceil(n / 16), ceil(n / 16), 1), (16, 16, 1))


def stream(kernel, n):
    outputs = {"reduce": ceil(n / 256), "histogram": 256}.get(kernel, n)
    arrays = [np.random.default_rng(0).random(n, np.float32), np.zeros(outputs, np.float32)]
    return Work(kernel, n, n, "elements", arrays, (ceil(n / 256), 1, 1), (256, 1, 1))


def seconds(action):
    start = time.thread_time()
    action()
    return time.thread_time() - start


def emulate(program, work):
    with Device(instructions=1 << 31) as device:
        placed = [device.allocate(array.nbytes, dtype="float32") for array in work.arrays]
        for allocation, array in zip(placed, work.arrays, strict=True):
            allocation.bytes[:] = array.view(np.uint8).ravel()
            allocation.mark_set(0, array.nbytes)
        parameters = struct.pack(f"{len(placed)}Qi", *(it.address for it in placed), work.n)
        start = time.thread_time()
        outcome = device.launch(program, work.kernel, work.grid, work.block, 0, parameters)
        elapsed = time.thread_time() - start
        assert outcome.finished and not outcome.findings, outcome.findings
        if work.unit == "multiply-adds":
            product = placed[2].bytes.view(np.float32).reshape(work.n, work.n)
            np.testing.assert_allclose(product, work.arrays[0] @ work.arrays[1], rtol=1e-4)
        return elapsed


def gcc_rate(work):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "loops.so")
        subprocess.run(["gcc", "-O2", "-shared", "-xc", "-", "-o", path], input=LOOPS.encode(), check=True)
        multiply = ctypes.CDLL(path).multiply
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in work.arrays]
    return work.amount / min(seconds(lambda: multiply(*pointers, work.n)) for _ in range(3))


def resident_bytes():
    return int(Path("/proc/self/statm").read_text("utf-8").split()[1]) * 4096


def shadow_ratio(program, work):
    """The memory that a launch holds just before it ends, beyond the data."""
    clean_up, held = launch._Run.clean_up, []
    launch._Run.clean_up = lambda run: (held.append(resident_bytes()), clean_up(run))
    before, data = resident_bytes(), sum(array.nbytes for array in work.arrays)
    emulate(program, work)
    launch._Run.clean_up = clean_up
    return (held[0] - before - data) / data


def main():
    machine = Machine(Options(backend="emulator"))
    build = start_kernel_build(machine.workshop, Recipe({"kernels.cu": KERNELS}, ("kernels.cu",))).result()
    machine.close()
    prepare()
    text = Path(build.ptx[0]).read_text("utf-8")
    program, loops = Program(text), gcc_rate(matmul("naive", 250))
    print(f"gcc -O2 loops, n = 250: {loops / 1e6:.0f} M multiply-adds/s")
    print(
        f"{'kernel':10} {'JIT ms':>7} {'n':>9} {'M/s':>6} {'n, 10 x work':>13} {'M/s':>6} {'shadow':>7}  unit"
    )
    for make, tiny, sizes, kernels in [
        (matmul, 1, (250, 539), ("tiled", "naive")),
        (stream, 3, (1_000_000, 10_000_000), ("reduce", "histogram", "stencil")),
    ]:
        for kernel in kernels:
            jit = min(emulate(Program(text), make(kernel, tiny)) for _ in range(3))
            emulate(program, make(kernel, tiny))
            small, large = (make(kernel, n) for n in sizes)
            rates = [
                work.amount / min(emulate(program, work) for _ in range(3)) / 1e6 for work in (small, large)
            ]
            print(
                f"{kernel:10} {1e3 * jit:7.0f} {small.n:9} {rates[0]:6.0f} {large.n:13} {rates[1]:6.0f}"
                f" {shadow_ratio(program, large):6.1f}x  {small.unit}"
            )


if __name__ == "__main__":
    main()
