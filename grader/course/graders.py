"""Gives each thread, the run's own or a Dask worker's, a warm process to grade in."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe

from msgspec.structs import replace

from grader.course.jobs import Equipment, Fault, Setup
from grader.intake import Submission
from grader.result.model import Result

START = "import sys; sys.path[:] = sys.argv[2:]; from grader.course.child import main; main(int(sys.argv[1]))"
STALL_SECONDS = 3600
"""Every case has its own limit. This one stands behind the grader itself."""
STOP_SECONDS = 10


class Grader:
    def __init__(self, setup: Setup, after_fault: bool) -> None:
        self.setup = setup
        self._channel, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-X", "utf8", "-P", "-c", START, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
        self._introduction = (setup, after_fault)
        self._equipment: Equipment | Fault | None = None

    def equipment(self) -> Equipment | Fault:
        if self._equipment is None:
            answer = self._ask(self._introduction)
            assert isinstance(answer, Equipment | Fault)
            self._equipment = answer
        return self._equipment

    def grade(self, submission: Submission) -> Result | Fault:
        answer = self.equipment() if isinstance(self.equipment(), Fault) else self._ask(submission)
        assert isinstance(answer, Result | Fault)
        return answer

    def _ask(self, request: object) -> object:
        try:
            self._channel.send(request)
            if self._channel.poll(None if self.setup.options.slow else STALL_SECONDS):
                answer = self._channel.recv()
            else:
                answer = Fault(f"grading had not ended after {STALL_SECONDS} s")
        except (EOFError, OSError):
            status = self.process.wait()
            how = signal.strsignal(-status) if status < 0 else f"status {status}"
            answer = Fault(f"the grading process ended ({how})")
        if isinstance(answer, Fault):
            self.stop()
        return answer

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_SECONDS)
        self.process.kill()
        self.process.wait()


# Dask can send a worker functions but no living objects, so the processes are found here.
_graders: dict[tuple[str, int], Grader] = {}
_ended_runs: set[str] = set()
_guard = threading.Lock()


def _own_grader(setup: Setup) -> Grader | None:
    key = (setup.run, threading.get_ident())
    with _guard:
        if setup.run in _ended_runs:
            return None
        if key not in _graders or _graders[key].process.poll() is not None:
            _graders[key] = Grader(setup, after_fault=key in _graders)
        return _graders[key]


def equipment(setup: Setup) -> Equipment | Fault:
    grader = _own_grader(setup)
    return grader.equipment() if grader else Fault("the run has ended")


def grade(setup: Setup, submission: Submission) -> Result | Fault:
    grader = _own_grader(setup)
    return grader.grade(submission) if grader else Fault("the run has ended")


def grade_remotely(setup: Setup, submission: Submission) -> Result | Fault:
    outcome = grade(setup, submission)
    if isinstance(outcome, Fault):
        return replace(outcome, message=f"on {socket.gethostname()}: {outcome.message}")
    return outcome


def end_run(run: str) -> None:
    with _guard:
        _ended_runs.add(run)
        ending = [_graders.pop(key) for key in list(_graders) if key[0] == run]
    for grader in ending:
        grader.process.terminate()
    for grader in ending:
        grader.stop()
