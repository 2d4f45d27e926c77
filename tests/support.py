"""Small assignments and submissions for tests."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

from grader.intake import Submission
from grader.judge.grading import Judge
from grader.judge.options import Options
from grader.spec.loader import load_assignment

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "submissions" / "matmul"

DOUBLING = {
    "title": "Doubling",
    "files": ["twice.cu"],
    "kernel": "twice",
    "args": [
        {"name": "x", "type": "float", "shape": ["n"]},
        {"name": "y", "type": "float", "shape": ["n"], "role": "output"},
        {"name": "n", "type": "int"},
    ],
    "launch": {"block": 64, "grid": "ceil(n / 64)"},
    "reference": "reference.cu",
    "groups": [{"name": "All", "points": 100, "shapes": [{"n": [1, 64, 65, 130]}]}],
}


def twice(body="if (i < n) y[i] = 2 * x[i];", before=""):
    """The body is on line 3, when there is nothing before."""
    return (
        f"{before}__global__ void twice(float* x, float* y, int n) {{\n"
        "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
        f"  {body}\n}}\n"
    )


def write_assignment(folder, reference_source=None, **changes):
    spec = {key: value for key, value in (DOUBLING | changes).items() if value is not None}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "assignment.yaml").write_text(yaml.safe_dump(spec, sort_keys=False), "utf-8")
    (folder / "reference.cu").write_text(reference_source or twice(), "utf-8")
    return load_assignment(str(folder))


def grade(assignment, source, **options):
    name = next(iter(assignment.parts.values())).files[0]
    with Judge(
        assignment, Options(**{"backend": "emulator", "explain": False, "timings": False} | options)
    ) as judge:
        return judge.grade(Submission(files={name: source.encode()}))


def errors_of(result):
    return sorted({found.kind for found in result.findings if found.severity == "error"})


def verdicts(result):
    return [case.verdict for group in result.groups for case in group.cases]


def run_grader(*arguments, cwd, prelude=None, **environment):
    """The real command, in a process of its own. `prelude` is Python that makes it another machine."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    start = ["-c", f"{prelude}\nfrom grader.cli import main; main()"] if prelude else ["-m", "grader"]
    finished = subprocess.run(
        [sys.executable, *start, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": path} | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert "Traceback" not in finished.stderr, finished.stderr
    return finished
