"""`grader grade` on a generated class, from an empty cache.

python benchmarks/whole_class.py speed  [STUDENTS]   the first run, and an unchanged rerun
python benchmarks/whole_class.py unruly [STUDENTS]   the same, when a tenth hang, crash or flood
python benchmarks/whole_class.py alike  [STUDENTS]   many jobs, one job, and Dask with a worker killed
python benchmarks/whole_class.py memory [STUDENTS]   the peak for a tenth of the class, and for all of it
python benchmarks/whole_class.py gpu    [STUDENTS]   against the two scripts of baselines.py
"""

import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import classes
from clusters import loopback_cluster, wait_for

from grader.course.pools import usable_cores

USUAL_STUDENTS, PYCUDA_STUDENTS = 3, 48


def start(assignment, folder, out, *options):
    command = [sys.executable, "-m", "grader", "grade", assignment, folder, "--out", out, *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def finish(process):
    if process.wait():
        sys.exit(f"{process.args} ended with status {process.returncode}")


def timed(*arguments):
    began = time.perf_counter()
    finish(start(*arguments))
    return time.perf_counter() - began


def scores(out):
    with (out / "grades.csv").open(encoding="utf-8") as file:
        return {row["student"]: float(row["score"]) for row in csv.DictReader(file)}


def speed(work, students=300, bad=()):
    classes.write_class(work / "class", classes.mixture(students, bad), classes.Targets(work / "targets"))
    first, again = (timed("matmul", work / "class", work / "out", "--backend=emulator") for _ in range(2))
    print(f"{students} students on {usable_cores()} cores: {first:.1f} s; unchanged rerun: {again:.2f} s")


def unruly(work, students=300):
    speed(work, students, classes.misbehaviours(host=False))


def alike(work, students=300):
    """The runs share their builds, through the cache. Each runs every case itself."""
    assignment, targets = classes.host_assignment(work / "assignment"), classes.Targets(work / "targets")
    bad = classes.misbehaviours(host=True)
    kinds = classes.write_class(work / "class", classes.mixture(students, bad), targets, host=True)
    honest = classes.write_class(work / "honest", [*classes.RIGHT, *classes.WRONG], host=True)

    def run(name, *options, folder="class"):
        return start(assignment, work / folder, work / name, "--backend=emulator", *options)

    many = run("many")
    cache = {"GRADER_CACHE": os.environ["GRADER_CACHE"]}
    with loopback_cluster(work / "cluster", 3, 2, lambda _: cache) as (address, _, workers):
        wait_for(lambda: len(list(work.glob("many/students/*"))) >= students // 20, many)
        one, dask = run("one", "--jobs=1"), run("dask", "--scheduler", address)
        apart = run("apart", folder="honest")
        wait_for(lambda: len(list(work.glob("dask/students/*"))) >= students // 4, dask)
        workers[0].kill()
        for process in (many, dask, apart):
            finish(process)
    expected = {honest[student]: score for student, score in scores(work / "apart").items()}
    changed = [it for it, score in scores(work / "many").items() if score != expected.get(kinds[it], 0)]
    print(f"{students} students, {sum(kind in bad for kind in kinds.values())} misbehaving")
    print(f"Grades that differ from those in an honest class: {changed}")
    differences = _differences(work, "dask")
    finish(one)
    differences += _differences(work, "one")
    print(f"Breaches of the sandbox: {(breaches := targets.breaches())}")
    return bool(changed or differences or breaches)


def _differences(work, name):
    paths = [work / "many/grades.csv", *work.glob("many/students/*/*")]
    files = [path.relative_to(work / "many") for path in paths]
    found = [str(it) for it in files if (work / "many" / it).read_bytes() != (work / name / it).read_bytes()]
    print(f"{name}: {len(found)} of {len(files)} files differ from those of many jobs {found}")
    return found


def memory(work, students=3000):
    """Each student has the same code, which is built once, and a file of their own, so each is graded."""
    assignment = classes.host_assignment(work / "assignment")
    launched = "kernel: matmul\nlaunch: {block: [16, 16], grid: [ceil(N / 16), ceil(M / 16)]}"
    (assignment / "assignment.yaml").write_text(
        classes.HOST_SPEC.replace("function: multiply", launched), "utf-8"
    )
    for count in (students // 10, students):
        for number in range(count):
            (folder := work / f"class{count}" / f"student{number}").mkdir(parents=True)
            (folder / "matmul.cu").write_text(classes.source("naive", 0), "utf-8")
            (folder / "about.yaml").write_text(f"student: {number}", "utf-8")
        process = start(assignment, work / f"class{count}", work / f"out{count}", "--backend=emulator")
        peaks = {}
        while process.poll() is None:
            peaks |= _peak_megabytes(process.pid)
            time.sleep(0.1)
        finish(process)
        own = peaks.pop(process.pid)
        print(f"{count} students: peaks of {own} MiB in the run and, in a job, {max(peaks.values())} MiB")


def _peak_megabytes(pid):
    import psutil

    peaks = {}
    with suppress(psutil.Error, OSError, IndexError):
        for process in (psutil.Process(pid), *psutil.Process(pid).children()):
            status = Path(f"/proc/{process.pid}/status").read_text("utf-8")
            kilobytes = re.findall(r"Vm(?:HWM|RSS):\s*(\d+)", status)[0]
            peaks[process.pid] = int(kilobytes) >> 10
    return peaks


def gpu(work, students=300):
    """Nobody misbehaves here, since a hang would cost the baselines whatever time limit they were given.

    The comparison leaves out the timing sweep, as the baselines have no such cases.
    """
    import baselines

    kinds = classes.write_class(work / "class", classes.mixture(students))
    ours = students / timed("matmul", work / "class", work / "out", "--no-timings")
    os.environ["GRADER_CACHE"] = str(work / "another cache")
    with_sweep = students / timed("matmul", work / "class", work / "swept")
    result = json.loads(next(work.glob("out/students/*/result.json")).read_text("utf-8"))
    cases = baselines.export_cases(work / "cases")
    print(
        f"{result['run']['device']}, {usable_cores()} cores, {len(cases)} cases, {result['run']['backends']}"
    )
    print(f"grader grade: {ours:.2f} students/s over {students}; with the sweep, {with_sweep:.2f}")
    right = [student for student, kind in kinds.items() if kind in classes.RIGHT]
    samples = {
        baselines.pycuda_script: list(kinds)[:PYCUDA_STUDENTS],
        baselines.usual_script: right[:USUAL_STUDENTS],
    }
    for script, sample in samples.items():
        began = time.perf_counter()
        passed = script([work / "class" / it / "matmul.cu" for it in sample], work / "cases", usable_cores())
        rate = len(sample) / (time.perf_counter() - began)
        assert all(count == len(cases) for it, count in zip(sample, passed, strict=True) if it in right), (
            passed
        )
        print(
            f"{script.__name__}: {rate:.3f} students/s over {len(sample)}; the grader is {ours / rate:.1f} x"
        )


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (speed, unruly, alike, memory, gpu)}
    if not sys.argv[1:] or sys.argv[1] not in measures:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="class-") as temporary:
        os.environ["GRADER_CACHE"] = f"{temporary}/cache"
        sys.exit(measures[sys.argv[1]](Path(temporary), *map(int, sys.argv[2:])))
