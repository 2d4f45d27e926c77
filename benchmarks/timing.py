"""How well a timing repeats, on an idle GPU and while a class is graded on it. Needs a GPU.

python benchmarks/timing.py
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from grader.cases.plan import case_at
from grader.intake import read_submission
from grader.judge.code import Code
from grader.judge.grading import Judge
from grader.judge.options import Options
from grader.judge.stopwatch import race_baseline
from grader.judge.trial import Outcome, Trial
from grader.spec.loader import bundled_root, load_assignment
from grader.spec.timing import Speed

EXAMPLES = bundled_root() / "submissions" / "matmul"
NAIVE = Speed(baseline="../../submissions/matmul/naive/matmul.cu", bands={1: 1})
STUDENTS = 600


def ten_ratios(trial: Trial, pause: float = 0) -> str:
    """The pause lets other graders at the GPU between two timings."""
    case = replace(case_at(trial.assignment, None, dict.fromkeys("MNK", 1024), 0), gpu_only=True)
    ratios = []
    for _ in range(10):
        time.sleep(pause)
        ratios.append(race_baseline(trial, case, NAIVE, Outcome("passed")).speed.ratio)
    median = statistics.median(ratios)
    return f"median ratio {median:.4f}, furthest of ten {max(abs(it / median - 1) for it in ratios):.2%}"


def start_class(folder: Path) -> subprocess.Popen:
    (folder / "class").mkdir()
    for student in range(STUDENTS):
        source = f"{(EXAMPLES / 'tiled' / 'matmul.cu').read_text('utf-8')}// {student}\n"
        (folder / "class" / f"{student}.cu").write_text(source, "utf-8")
    command = [sys.executable, "-m", "grader", "grade", "matmul", folder / "class", "--out", folder / "out"]
    grading = subprocess.Popen([*command, "--no-timings"], stdout=subprocess.DEVNULL)
    while grading.poll() is None and not graded(folder):
        time.sleep(0.2)
    return grading


def graded(folder: Path) -> int:
    return len(list(folder.glob("out/students/*/result.json")))


def main() -> None:
    assignment = load_assignment("matmul")
    folder = Path(tempfile.mkdtemp())
    with Judge(assignment, Options(backend="gpu")) as judge:
        code = Code(assignment, judge.machine, read_submission(EXAMPLES / "tiled"))
        trial = Trial(assignment, judge.machine, judge.samples, code)
        print(f"{judge.machine.gpu.name}: tiled against naive matmul at 1024")
        print(f"idle: {ten_ratios(trial)}", flush=True)
        grading = start_class(folder)
        before = graded(folder)
        beside = ten_ratios(trial, pause=0.5)
        print(f"beside a class: {beside}; students graded went from {before} to {graded(folder)}")
        grading.terminate()
        grading.wait()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
