"""Two plain ways to grade matmul on a GPU, on the grader's own cases. They compare values and nothing else.

`whole_class.py gpu` times them. Each returns, for each source, how many cases it passed.
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

SECONDS = 120
DRIVER = r"""
#include <cstdio>
#include <cstdlib>
#include <vector>
#include SOURCE

static float* upload(size_t count) {
    std::vector<float> values(count);
    if (fread(values.data(), 4, count, stdin) != count) exit(2);
    float* device;
    cudaMalloc(&device, 4 * count);
    cudaMemcpy(device, values.data(), 4 * count, cudaMemcpyHostToDevice);
    return device;
}

int main(int, char** argv) {
    int M = atoi(argv[1]), N = atoi(argv[2]), K = atoi(argv[3]);
    float *A = upload(M * K), *B = upload(K * N), *C;
    cudaMalloc(&C, 4 * M * N);
    dim3 grid((N + BLOCK_SIZE - 1) / BLOCK_SIZE, (M + BLOCK_SIZE - 1) / BLOCK_SIZE);
    matmul<<<grid, dim3(BLOCK_SIZE, BLOCK_SIZE)>>>(A, B, C, M, N, K);
    std::vector<float> product(M * N);
    if (cudaMemcpy(product.data(), C, 4 * M * N, cudaMemcpyDeviceToHost)) return 1;
    fwrite(product.data(), 4, M * N, stdout);
}
"""


def export_cases(folder):
    """Inputs and expected outputs are made beforehand, and are not timed."""
    from grader.judge.grading import Judge
    from grader.judge.options import Options
    from grader.spec.loader import load_assignment

    folder.mkdir()
    with Judge(load_assignment("matmul"), Options(backend="emulator")) as judge:
        cases = list({case.label: case for cases in judge.plan.values() for case in cases}.values())
        for number, case in enumerate(cases):
            sample = judge.samples.get(case)
            np.savez(folder / f"{number}.npz", **sample.start, **sample.expected)
    (folder / "blocks.json").write_text(json.dumps([case.defines["BLOCK_SIZE"] for case in cases]), "utf-8")
    return cases


def _cases(folder):
    for number, block in enumerate(json.loads((folder / "blocks.json").read_text("utf-8"))):
        with np.load(folder / f"{number}.npz") as arrays:
            yield block, arrays["A"], arrays["B"], arrays["C"]


def _is_close(actual, expected):
    return actual.size == expected.size and np.allclose(actual, expected.ravel(), rtol=1e-3, atol=1e-3)


def usual_script(sources, folder, cores):
    """nvcc links each student's file with a driver, and each case is a process."""
    cases = list(_cases(folder))

    def build(source, block, program):
        defines = [f'-DSOURCE="{source}"', f"-DBLOCK_SIZE={block}"]
        command = ["nvcc", "-arch=native", *defines, driver, "-o", program]
        return program if subprocess.run(command, capture_output=True).returncode == 0 else None

    def passes(program, a, b, c):
        if not program.result():
            return False
        command = [program.result(), *map(str, (*c.shape, len(b)))]
        ran = subprocess.run(command, input=a.tobytes() + b.tobytes(), capture_output=True, timeout=SECONDS)
        return _is_close(np.frombuffer(ran.stdout, np.float32), c)

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as pool:
        driver = Path(scratch, "driver.cu")
        driver.write_text(DRIVER, "utf-8")
        programs = {
            (source, block): pool.submit(build, source, block, f"{scratch}/{number}-{block}")
            for number, source in enumerate(sources)
            for block in {case[0] for case in cases}
        }
        runs = [[pool.submit(passes, programs[it, block], *data) for block, *data in cases] for it in sources]
        return [sum(run.result() for run in student) for student in runs]


def pycuda_script(sources, folder, cores):
    """A process for each student, which compiles the kernel and runs all the cases in one context."""

    def passed(source):
        ran = subprocess.run([sys.executable, __file__, source, folder], capture_output=True, timeout=SECONDS)
        return ran.stdout.split().count(b"passed")

    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(passed, sources))


def _one_student(source, folder):
    import pycuda.autoinit  # noqa: F401
    import pycuda.driver as cuda
    from pycuda.compiler import SourceModule

    kernels = {}
    for block, a, b, expected in _cases(folder):
        if block not in kernels:
            module = SourceModule(
                source.read_text("utf-8"), options=[f"-DBLOCK_SIZE={block}"], cache_dir=False
            )
            kernels[block] = module.get_function("matmul")
        (m, n), c = expected.shape, np.empty(expected.size, np.float32)
        sizes, grid = np.int32([m, n, len(b)]), (-(-n // block), -(-m // block))
        kernels[block](cuda.In(a), cuda.In(b), cuda.Out(c), *sizes, block=(block, block, 1), grid=grid)
        print("passed" if _is_close(c, expected) else "failed", flush=True)


if __name__ == "__main__":
    _one_student(*map(Path, sys.argv[1:]))
