"""Times everything that users call, with peak memory: python benchmarks/interfaces.py [SECTION...]

Sections: help check run author report grade emulator gpu. By default, all that this machine can run.
`grade` takes its class sizes from STUDENTS, as in STUDENTS=30,300,3000.
Times are wall seconds. Memory is the peak resident size of the largest process, compilers included.
"""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import classes

from grader.backends.gpu.probe import driver_present
from grader.report.course import render_index, summarize
from grader.report.files import read_result
from grader.report.student import render
from grader.spec.loader import bundled_names, load_assignment

HERE = Path(__file__).resolve().parent
REPEATS = 3
PROGRAM = """
#include <cstdio>
#include <cstdlib>
__global__ void blur(const float* in, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1) out[i] = (in[i - 1] + in[i] + in[i + 1]) / 3;
}
int main(int, char** argv) {
    int n = atoi(argv[1]);
    float *in, *out, first;
    cudaMalloc(&in, n * sizeof(float));
    cudaMalloc(&out, n * sizeof(float));
    cudaMemset(in, 0, n * sizeof(float));
    for (int turn = atoi(argv[2]); turn > 0; --turn) blur<<<(n + 255) / 256, 256>>>(in, out, n);
    cudaMemcpy(&first, out + 1, sizeof first, cudaMemcpyDeviceToHost);
    printf("%f\\n", first);
    cudaFree(in);
    cudaFree(out);
}
"""


def grader(*arguments, status=0):
    """Seconds and MiB."""
    command = [sys.executable, "-m", "grader", *map(str, arguments)]
    with tempfile.TemporaryFile() as said:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=said, stderr=said)
        _, ending, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(ending)
        if process.returncode != status:
            said.seek(0)
            sys.exit(f"{command} ended with status {process.returncode}:\n{said.read().decode()}")
    return elapsed, usage.ru_maxrss >> 10


def typical(action):
    runs = [action() for _ in range(REPEATS)]
    return statistics.median(seconds for seconds, _ in runs), max(memory for _, memory in runs)


def row(label, *measures):
    times = "".join(f"{seconds:8.2f}" for seconds, _ in measures)
    print(f"{label:44}{times}  {max(memory for _, memory in measures):5} MiB", flush=True)


def empty_cache():
    os.environ["GRADER_CACHE"] = tempfile.mkdtemp(dir=".")


def edit(folder):
    """A new line in every source, which is the most that a one-line edit can cause to be built again."""
    for source in (path for path in folder.iterdir() if path.suffix in (".cu", ".cpp")):
        source.write_text(f"{source.read_text('utf-8')}// {time.time_ns()}\n", "utf-8")


def three_ways(label, folder, command):
    empty_cache()
    row(label, command(), typical(command), typical(lambda: edit(folder) or command()))


def time_check(label, name, solution, status=0):
    folder = Path(shutil.copytree(solution, tempfile.mkdtemp(dir="."), dirs_exist_ok=True))
    three_ways(label, folder, partial(grader, "check", name, folder, "--backend=emulator", status=status))


def help_section():
    row("--help", typical(lambda: grader("--help")))


def check_section():
    print(f"{'check':44}{'cold':>8}{'warm':>8}{'edited':>8}")
    for name in bundled_names():
        assignment = load_assignment(name)
        solution = Path(assignment.folder, assignment.spec.solution)
        time_check(name, name, solution if solution.is_dir() else solution.parent)
    for example in ("missing-barrier", "multiples-of-16", "endless-loop"):
        time_check(f"matmul, {example}", "matmul", classes.EXAMPLES / example, status=1)
    for name, example, status in (("matmul-tiled", "flat-blocks", 0), ("reduce", "unset-shared", 1)):
        time_check(f"{name}, {example}", name, classes.EXAMPLES.parent / name / example, status)


def run_section():
    source = Path("program", "blur.cu")
    source.parent.mkdir()
    source.write_text(PROGRAM, "utf-8")
    print(f"{'run':44}{'cold':>8}{'warm':>8}{'edited':>8}")
    for n, launches in ((1000, 1), (1000, 2000), (20_000_000, 1)):
        label = f"a stencil over {n:,} floats, {launches:,} x"
        three_ways(label, source.parent, partial(grader, "run", source, "--", n, launches))


def author_section():
    print(f"{'':44}{'cold':>8}{'warm':>8}")
    for name in ("matmul", "reduce"):
        for command in (["pack", name, "--out", f"{name}.zip"], ["validate", name]):
            empty_cache()
            row(" ".join(command[:2]), grader(*command), grader(*command))


def report_section():
    grader("check", "matmul", classes.EXAMPLES / "multiples-of-16", "--backend=emulator", status=1)
    result = read_result(Path("grader-out"))
    summaries = [summarize(str(n), f"Student {n}", result, "graded", []) for n in range(3000)]
    for label, action in (
        ("a student's report", lambda: render(result)),
        ("the class page of 3,000", lambda: render_index(result.title, summaries, [])),
    ):
        action()
        began = time.perf_counter()
        size = len(action())
        print(f"{label:44}{time.perf_counter() - began:8.3f}  {size // 1000} kB", flush=True)


def grade_section():
    print(f"{'grade matmul, a tenth misbehaving':44}{'first':>8}{'rerun':>8}")
    for students in map(int, os.environ.get("STUDENTS", "30,300,3000").split(",")):
        empty_cache()
        folder = Path(f"class{students}")
        kinds = classes.mixture(students, classes.misbehaviours(host=False))
        classes.write_class(folder, kinds, classes.Targets(Path(f"targets{students}").absolute()))
        command = ("grade", "matmul", folder, "--out", f"out{students}", "--backend=emulator")
        row(f"{students} students", grader(*command), grader(*command))


def script(name, *arguments):
    subprocess.run([sys.executable, HERE / name, *arguments], check=True)


def emulator_section():
    script("emulator.py")
    script("oclgrind.py")


def gpu_section():
    script("whole_class.py", "gpu")
    script("corpus.py")
    script("timing.py")


def main():
    usual = ["help", "check", "run", "author", "report", "grade", "emulator", *["gpu"] * driver_present()]
    compileall.compile_dir(HERE.parent / "grader", quiet=1)  # As installing does.
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        empty_cache()
        for section in sys.argv[1:] or usual:
            globals()[f"{section}_section"]()


if __name__ == "__main__":
    main()
