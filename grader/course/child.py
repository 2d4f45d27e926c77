"""A process that grades one submission after another. It has no threads, so it can fork sandboxes.

It is sent a `Setup` and answers with its `Equipment`. Then it answers each `Submission` with a `Result`.
Any answer may be a `Fault` instead, which is its last.
"""

import fcntl
import os
import signal
import socket
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from multiprocessing.connection import Connection

from msgspec.structs import replace

from grader import __version__, cache
from grader.course.jobs import Equipment, Fault, Setup
from grader.errors import ControlError, GraderError, MachineError
from grader.judge.grading import Judge
from grader.sandbox import linux, missing

IDLE_SECONDS = 600
"""A cluster outlives a run that was killed, which must not hold its GPUs for ever."""


def main(descriptor: int) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the run, which then ends this process.
    signal.signal(signal.SIGTERM, _leave)
    linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGTERM)
    os.set_inheritable(descriptor, False)
    with suppress(EOFError, ConnectionError), Connection(descriptor) as run, ExitStack() as held:
        setup, after_fault = run.recv()
        general = True
        try:
            judge = held.enter_context(_judge(setup, held.enter_context(_slot())))
            run.send(_equipment_of(judge))
            while run.poll(IDLE_SECONDS):
                submission = run.recv()
                if general:
                    _prepare(judge, after_fault)
                    general = False
                run.send(judge.grade(submission))
        except GraderError as error:
            run.send(Fault(str(error), error.status, general or isinstance(error, ControlError)))
        except OSError as error:
            run.send(Fault(str(error), general=general))
        except Exception as error:  # noqa: BLE001 - One submission's fault must not end the class's run.
            place = traceback.extract_tb(error.__traceback__)[-1]
            message = f"a fault in the grader at {place.filename}:{place.lineno}: {error!r}"
            run.send(Fault(message, general=general))
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The run sends one now, in mid clean-up.


def equipment(setup: Setup) -> Equipment | Fault:
    """What such a process would answer on this machine."""
    try:
        with _judge(setup, slot=0) as judge:
            return _equipment_of(judge)
    except GraderError as error:
        return Fault(str(error), error.status, general=True)


def _equipment_of(judge: Judge) -> Equipment:
    return Equipment(judge.machine.backend_names, judge.machine.compilers, tuple(judge.machine.notices))


def _leave(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(1)


def _judge(setup: Setup, slot: int) -> Judge:
    if setup.code != cache.code_digest():
        raise MachineError(
            f"its grader, version {__version__}, is not the same code as this one. "
            f"Fix: install the same copy of {setup.version} there"
        )
    if setup.options.sandbox.enabled and (problem := missing()):
        raise MachineError(
            f"students' code cannot be confined: {problem}\nGrade on another machine. With --no-sandbox "
            "their code runs all the same, and can then read, change and send whatever you can"
        )
    return Judge(setup.assignment, replace(setup.options, gpu=slot))


def _prepare(judge: Judge, after_fault: bool) -> None:
    """The first process on a machine makes the test data and runs the control, for all the others."""
    with _lock(f"prepare-{judge.assignment.fingerprint}", wait=True):
        judge.prepare()
        judge.vouch_for_all()
    if after_fault:  # It may have been the whole machine's.
        judge.machine.workshop.prove()


@contextmanager
def _slot() -> Iterator[int]:
    """The lowest number that no other process on this machine has. It deals the GPUs out evenly."""
    for number in count():
        with _lock(f"slot-{number}", wait=False) as free:
            if free:
                yield number
                return


@contextmanager
def _lock(name: str, wait: bool) -> Iterator[bool]:
    folder = cache.cache_root() / "locks"
    folder.mkdir(exist_ok=True)
    with (folder / f"{socket.gethostname()}-{name}").open("ab") as file:
        free = True
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError as error:  # These locks only save time, so a disk without locks will do.
            free = not isinstance(error, BlockingIOError | PermissionError)
        yield free
