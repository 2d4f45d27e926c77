"""Checks that pass on a sound machine, to be run on an odd one."""

import json
import shlex
import shutil

from tests.support import ROOT, run_grader

KERNEL = ("matmul", ROOT / "submissions/matmul/missing-barrier", "--case", "M=1 N=1 K=17")
HOST_CODE = ("reduce", ROOT / "submissions/reduce/sequential", "--case", "task1 N=100 threads_per_block=32")
OVERRUN = """#include <iostream>
#include <stdexcept>
__global__ void fill(int* a) { a[threadIdx.x] = 7; }
int main() {
    int *a, first[9];
    cudaMalloc(&a, 8 * sizeof(int));
    fill<<<1, 8>>>(a);
    cudaMemcpy(first, a, sizeof(int), cudaMemcpyDeviceToHost);
    try { throw std::runtime_error("caught"); } catch (const std::exception& it) { std::cout << it.what(); }
    std::cout << ' ' << first[0] << std::endl;
    cudaMemcpy(first, a, sizeof first, cudaMemcpyDeviceToHost);
    cudaFree(a);
}
"""


def checked(arguments, cwd, **how):
    finished = run_grader("check", *arguments, "--backend", "emulator", cwd=cwd, **how)
    assert finished.returncode in (0, 1), finished.stderr
    return json.loads((cwd / "grader-out/result.json").read_bytes())


def assert_kernel_is_judged(cwd, **how):
    result = checked(KERNEL, cwd, **how)
    race = result["findings"][0]
    assert (race["kind"], race["file"], race["line"]) == ("race", "matmul.cu", 10)
    return result


def assert_host_code_passes(cwd, **how):
    result = checked(HOST_CODE, cwd, **how)
    assert result["findings"] == [] and result["score"] == result["max_score"] > 0
    return result


def assert_host_line_is_named(cwd, **how):
    """It needs g++'s own C++ library, and its addr2line."""
    (cwd / "overrun.cu").write_text(OVERRUN, "utf-8")
    finished = run_grader("run", "overrun.cu", cwd=cwd, **how)
    assert (finished.returncode, finished.stdout) == (1, "caught 7\n"), finished.stderr
    assert "overrun.cu:11: error" in finished.stderr


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n", "utf-8")
    path.chmod(0o755)
    return path


def real(name):
    return shlex.quote(shutil.which(name))
