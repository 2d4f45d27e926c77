"""`grader run`, through the real command."""

import json
import subprocess
import sys

import pytest

PROGRAM = """#include <cstdio>
#include "sizes.h"
__global__ void reverse(int* data) {
    __shared__ int tile[N];
    tile[threadIdx.x] = data[threadIdx.x];
    if (WAIT) __syncthreads();
    data[threadIdx.x] = tile[N - 1 - threadIdx.x];
}
int main(int argc, char** argv) {
    int host[N], *numbers;
    scanf("%d", &host[N - 1]);
    cudaMalloc(&numbers, sizeof host);
    cudaMemcpy(numbers, host, sizeof host, cudaMemcpyHostToDevice);
    reverse<<<1, N>>>(numbers);
    cudaMemcpy(host, numbers, sizeof host, cudaMemcpyDeviceToHost);
    cudaFree(numbers);
    fputs("ran\\n", fopen("log.txt", "a"));
    printf("%s %d\\n", argv[1], WAIT ? host[0] : 0);
    return argc - 2;
}
"""


@pytest.fixture
def run(tmp_path):
    for name, text in {"src/reverse.cu": PROGRAM, "include/sizes.h": "#define N 64\n"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text, "utf-8")

    def command(*words):
        words = [sys.executable, "-m", "grader", "run", *words]
        return subprocess.run(
            words, cwd=tmp_path, input="42", capture_output=True, encoding="utf-8", check=False
        )

    return command


def test_a_right_program_passes_through(run):
    done = run("src/reverse.cu", "-Iinclude", "-DWAIT=1", "--nvcc=-arch sm_90 -O2", "--", "--other.cu")
    assert (done.returncode, done.stdout, done.stderr) == (0, "--other.cu 42\n", "")


def test_a_failing_program_fails(run):
    assert run("src/reverse.cu", "-Iinclude", "-DWAIT=1", "--nvcc=-O2", "--", "a", "b").returncode == 1


def test_a_race_is_confirmed_without_running_the_program_twice(run, tmp_path):
    done = run(
        "src/reverse.cu",
        "-I",
        "include",
        "-DWAIT=0",
        "--nvcc=-Xptxas -O3",
        "--json",
        "out/found.json",
        "--",
        "x",
    )
    assert (done.returncode, done.stdout) == (1, "x 0\n")
    assert (tmp_path / "log.txt").read_text("utf-8") == "ran\n"
    findings = json.loads((tmp_path / "out/found.json").read_text("utf-8"))["findings"]
    (race,) = (found for found in findings if found["severity"] == "error")
    assert (race["kind"], race["severity"], race["file"]) == ("race", "error", "src/reverse.cu")
    assert "tile[" in race["message"]
    assert "tile[threadIdx.x] = data[threadIdx.x];" in done.stderr


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["absent.cu"], 2, "absent.cu is not a file"),
        (["include/sizes.h"], 2, "not a source file"),
        (["--", "src/reverse.cu"], 2, "at least one source file"),
        (["src/reverse.cu"], 1, "sizes.h"),
    ],
)
def test_a_wrong_call_is_explained(run, words, status, said):
    done = run(*words)
    assert done.returncode == status
    assert said in done.stderr
    assert "Traceback" not in done.stderr


LAUNCH_AT_EXIT = """#include <cstdio>
#include <cstdlib>
#include <cstring>
__global__ void nothing() {}
void last() {
    char* blocks[256];
    for (int i = 0; i < 256; ++i) blocks[i] = (char*)memset(malloc(i + 1), 7, i + 1);
    nothing<<<1, 1>>>();
    int changed = 0;
    for (int i = 0; i < 256; ++i) for (int k = 0; k <= i; ++k) changed += blocks[i][k] != 7;
    printf("%d changed", changed);
}
int main() { nothing<<<1, 1>>>(); atexit(last); }
"""


def test_a_launch_from_an_exit_handler_leaves_the_programs_heap_alone(run, tmp_path):
    (tmp_path / "late.cu").write_text(LAUNCH_AT_EXIT, "utf-8")
    finished = run("late.cu")
    assert (finished.returncode, finished.stdout) == (0, "0 changed")
