"""Whichever outside step fails, and whenever, a run ends with the right grades or with none."""

import shutil

import pytest

from tests.course.running import injected
from tests.faults import lab

# The count is in a file, since a fault starts a new process.
COUNTED = """
import os
def is_due():
    counter = os.open("{counter}", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(counter, b".")
    count = os.fstat(counter).st_size
    os.close(counter)
    return {first} <= count <= {last}
"""
COMMAND_FAILS = """
import re
from msgspec.structs import replace
from grader.sandbox import Sandbox
real = Sandbox.start
def start(sandbox, target, policy, **settings):
    if not callable(target) and re.search({pattern!r}, " ".join(map(str, target))) and is_due():
        target = ["/bin/sh", "-c", {failure!r}]
        policy = replace(policy, env={{}})  # The loader would otherwise list the shell's own libraries.
    return real(sandbox, target, policy, **settings)
Sandbox.start = start
"""
DISK_FAILS = """
import errno, sys
grader = os.getpid()
def fill(event, details):
    is_write = event == "open" and isinstance(details[1], str) and set(details[1]) & set("wx")
    if is_write and os.getpid() == grader and "pycache" not in str(details[0]) and is_due():
        raise OSError(errno.ENOSPC, "No space left on device")
sys.addaudithook(fill)
"""
CANNOT_LOAD = (
    "echo 'program: error while loading shared libraries: libc.so.6: cannot read file data' >&2; exit 127"
)
STEPS = {
    "nvcc fails": ("bin/nvcc ", "echo 'cicc: internal error' >&2; exit 1"),
    "nvcc is killed": ("bin/nvcc ", "kill -9 $$"),
    "g++ fails": (r"g\+\+ .*\.cpp", "echo 'as: Input/output error' >&2; exit 1"),
    "the linker fails": (r"g\+\+ .*-o (program|host)", "echo 'collect2: error: ld returned 1' >&2; exit 1"),
    "the loader fails": ("/(program|host)$", CANNOT_LOAD),
    "the disk is full": None,
}
TIMES = {"from the start": (1, 10**9), "once": (1, 1), "once, later": (2, 2), "from later on": (2, 10**9)}


@pytest.mark.parametrize("when", TIMES)
@pytest.mark.parametrize("step", STEPS)
def test_a_failing_step_gives_the_right_grades_or_none_and_leaves_no_trace(course, tmp_path, step, when):
    """The control has passed before, so the fault meets the students' new code."""
    for path in course.glob("class/*/*"):
        path.write_text(path.read_text("utf-8") + f"// By {path.parent.name}.\n", "utf-8")
    shutil.rmtree(course / "out")
    lab.write(course, {"out/marks.csv": lab.OWN_MARKS})
    first, last = TIMES[when]
    hook = COUNTED.format(counter=tmp_path / "count", first=first, last=last)
    hook += (
        COMMAND_FAILS.format(pattern=STEPS[step][0], failure=STEPS[step][1]) if STEPS[step] else DISK_FAILS
    )
    finished = lab.grade(course, **injected(tmp_path / "hook", hook))
    assert (tmp_path / "count").stat().st_size >= first
    grades = lab.final_grades(course)
    assert grades.items() <= lab.GRADES.items()
    assert finished.returncode == (0 if grades == lab.GRADES else 3), finished.stderr
    assert (lab.grade(course).returncode, lab.final_grades(course)) == (0, lab.GRADES)
