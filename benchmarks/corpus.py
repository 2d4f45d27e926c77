"""Compares three ways to find the bugs of tests/corpus: output alone, compute-sanitizer and the emulator.

Run `python -m benchmarks.corpus` on a machine with a GPU, PyCUDA and compute-sanitizer. It prints Markdown.
"""

import argparse
import multiprocessing
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import compress
from pathlib import Path

from grader.backends.arguments import pack, starting_values
from grader.backends.records import Job, KernelCall, arrays_of
from grader.judge.options import Options
from tests.corpus.bench import Bench, marks_of, repeatable_outputs
from tests.corpus.kernels import FOLDERS, Kernel, kernels_of

TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
LIKELIEST_TOOL = {"race": "racecheck", "uninitialized-read": "initcheck", "barrier-divergence": "synccheck"}
SUMMARY = re.compile(r"SUMMARY: (?:.*\()?(\d+) errors?(?:, (\d+) warning)?")
KERNEL_SECONDS = 3
PROCESS_SECONDS = 60
PLAIN_RUNS = 20
FAMILIES = {
    "bounds.cu": "Out of bounds or misaligned",
    "shared_races.cu": "Race in shared memory",
    "global_races.cu": "Race in global memory",
    "unset.cu": "Read of unset memory",
    "control.cu": "Barrier, mask, hang, assert or launch",
}


def launch_plainly(jobs: Iterable[Job]) -> None:
    """Runs under the sanitizer. Guard zones and poison would hide overruns and unset reads from it."""
    import pycuda.driver as cuda

    cuda.init()
    context = cuda.Device(0).make_context()
    for job in jobs:
        call = job.call
        assert isinstance(call, KernelCall)
        module = cuda.module_from_file(job.build.gpu_binary)
        memory = {}
        for array in arrays_of(call.arguments):
            is_constant, size = array.memory == "constant", starting_values(array).nbytes
            memory[array.name] = module.get_global(array.name)[0] if is_constant else cuda.mem_alloc(size)
            if array.start is not None:
                cuda.memcpy_htod(memory[array.name], array.start.tobytes())
        parameters = pack(call.arguments, {name: int(place) for name, place in memory.items()})
        kernel = module.get_function(call.symbol).prepare(f"{len(parameters)}s")
        signal.alarm(KERNEL_SECONDS)
        kernel.prepared_call(call.grid, call.block, parameters, shared_size=call.shared_bytes)
        context.synchronize()
        signal.alarm(0)
    context.pop()


def sanitize(tool: str, jobs: Sequence[Job]) -> str:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(pickle.dumps(jobs))
        launcher = [sys.executable, "-m", "benchmarks.corpus", "--launch", file.name]
        options = [f"--tool={tool}", "--show-backtrace=device", "--print-limit=0"]
        command = ["timeout", "--signal=KILL", str(PROCESS_SECONDS), "compute-sanitizer", *options, *launcher]
        said = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    print(f"{tool} {jobs[0].call.symbol} x{len(jobs)}\n{said.stdout}", file=sys.stderr)
    if not SUMMARY.search(said.stdout):
        raise RuntimeError(f"{tool} gave no summary for {jobs[0].call.symbol}: {said.stderr}")
    return said.stdout


def first_report(kernel: Kernel, job: Job) -> str:
    """A bug is missed once all four tools have passed it. To be killed for hanging is no report."""
    likeliest = LIKELIEST_TOOL.get(min(kernel.required).kind, "memcheck")
    for tool in sorted(TOOLS, key=lambda tool: tool != likeliest):
        error_count, warning_count = SUMMARY.findall(sanitize(tool, [job]))[0]
        if int(error_count) or int(warning_count or 0):
            return f"{tool} {'error' if int(error_count) else 'warning'}"
    return ""


def accused(tool: str, kernels: Sequence[Kernel], jobs: Sequence[Job]) -> set[tuple[str, str]]:
    """Starting a process is slow, so right kernels share one. A report's line tells whose it is."""
    owners = {f"{kernel.file}:{line}": kernel.name for kernel in kernels for line in kernel.lines}
    said = sanitize(tool, jobs)
    found = set()
    for report in re.split(r"^=+ (?=\S)", said, flags=re.MULTILINE):
        if places := re.findall(r" in (\S+:\d+)", report):
            owner = next((owners[place] for place in places if place in owners), places[0])
            found.add((owner, f"{tool} {'warning' if report.startswith('Warning') else 'error'}"))
    if "Target application returned an error" not in said:
        return found
    # The last kernel to be accused has ended the process, so the rest need another.
    names = {name for name, _ in found}
    rest = 1 + max(index for index, kernel in enumerate(kernels) if kernel.name in names)
    return found | accused(tool, kernels[rest:], jobs[rest:]) if jobs[rest:] else found


def runs_that_fail(bench: Bench, kernel: Kernel) -> int:
    def output(repaired: bool) -> list[bytes] | None:
        execution = bench.on_gpu(kernel, repaired)
        arrays = repeatable_outputs(kernel, execution).values()
        return [values.tobytes() for values in arrays] if execution.finished else None

    expected, first = output(repaired=True), output(repaired=False)
    assert expected is not None, kernel.name
    if first is None:
        return PLAIN_RUNS
    return sum(got != expected for got in (first, *(output(repaired=False) for _ in range(PLAIN_RUNS - 1))))


def emulated_rightly(kernels: Sequence[Kernel]) -> list[bool]:
    with closing(Bench(Options(backend="emulator"))) as bench:
        return [it.required <= marks_of(it, bench.examine(it).findings) <= it.allowed for it in kernels]


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (heads, ["---"] * len(heads), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)


def print_totals(buggy: Sequence[Kernel], failures: list[int], reports: list[str], found: list[bool]) -> None:
    counts = {family: Counter[str]() for family in (*FAMILIES.values(), "All")}
    heads = ("Bugs", "Output", "compute-sanitizer", "Either", "Emulator")
    for kernel, failed, report, emulated in zip(buggy, failures, reports, found, strict=True):
        for family in (FAMILIES[kernel.file], "All"):
            counts[family].update(compress(heads, (True, failed, report, failed or report, emulated)))
    print_table(("", *heads), ((name, *(count[head] for head in heads)) for name, count in counts.items()))


def compare(bench: Bench, buggy: Sequence[Kernel], right: Sequence[Kernel]) -> None:
    for folder in FOLDERS:
        bench.start(folder)
    bench.start("bugs", repaired=True)
    buggy_jobs, right_jobs = ([bench.job(kernel) for kernel in kernels] for kernels in (buggy, right))
    with ProcessPoolExecutor(os.cpu_count(), multiprocessing.get_context("spawn")) as pool:
        found, cleared = pool.submit(emulated_rightly, buggy), pool.submit(emulated_rightly, right)
        # The GPU is otherwise idle for these runs, as it would be in a grader.
        failures = [runs_that_fail(bench, kernel) for kernel in buggy]
        accusations = [pool.submit(accused, tool, right, right_jobs) for tool in TOOLS if right]
        reports = []
        print(f"| Bug | Failed runs of {PLAIN_RUNS} | compute-sanitizer |\n| --- | --- | --- |")
        for kernel, failed, report in zip(
            buggy, failures, pool.map(first_report, buggy, buggy_jobs), strict=True
        ):
            print(f"| {kernel.name} | {failed} | {report} |", flush=True)
            reports.append(report)
        print()
        print_table(
            ("Right kernel", "compute-sanitizer"), sorted(row for it in accusations for row in it.result())
        )
        print_totals(buggy, failures, reports, found.result())
        print(f"The emulator clears {sum(cleared.result())} of {len(right)} right kernels.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the kernels' names")
    parser.add_argument("--launch", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.launch:
        launch_plainly(pickle.loads(options.launch.read_bytes()))
        return
    if not shutil.which("compute-sanitizer"):
        parser.error("compute-sanitizer is not on PATH")
    buggy, right = (
        [kernel for kernel in kernels if re.search(options.only, kernel.name)]
        for kernels in (kernels_of("bugs"), kernels_of("right", "libraries"))
    )
    with closing(Bench(Options(backend="gpu"))) as bench:
        compare(bench, buggy, right)


if __name__ == "__main__":
    main()
