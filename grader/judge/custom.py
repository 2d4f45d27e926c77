"""Runs an assignment's own Python in a sandboxed worker, which stays warm for the life of this process."""

import atexit
import os
import signal
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import cache
from types import ModuleType

from grader.backends.records import Array, Execution, FunctionCall, Job, Record, Values, arrays_of
from grader.backends.worker import Reply, Request, Worker
from grader.build.records import Build
from grader.errors import MachineError, UsageError
from grader.sandbox import Finished, Policy, Sandbox
from grader.spec.assignment import Assignment

SECONDS = 30
BYTES_PER_SECOND = 1 << 20
"""Slow enough for a loop over the elements in Python."""
MEMORY_GIB = 2
COPIES_OF_THE_DATA = 8
MESSAGE_CHARACTERS = 10_000

_workers: dict[tuple[int, Sandbox], tuple[Worker, int]] = {}
"""Each with its memory in GiB. By process id, since a fork must not talk to its parent's worker."""


def custom_verdict(
    assignment: Assignment,
    comparison: str,
    expected: Values,
    actual: Values,
    inputs: Mapping[str, Values],
    sandbox: Sandbox,
) -> str | None:
    """The message of `FILE.py:FUNCTION`, or None if it accepts."""
    outputs = (_array("expected", expected), _array("actual", actual))
    call = Record(comparison, (*outputs, *(_array(name, values) for name, values in inputs.items())))
    size = sum(array.nbytes for array in arrays_of((call,)))
    job = Job(Build(), FunctionCall((call,)), 0, SECONDS + size // BYTES_PER_SECOND)
    memory = MEMORY_GIB + (COPIES_OF_THE_DATA * size >> 30)
    worker = _worker(sandbox, memory)
    try:
        answer = worker.ask(Request(job, assignment.files[comparison.rpartition(":")[0]]), job.seconds)
    except BaseException:
        worker.stop()  # Or its late answer would be taken for the next case's.
        raise
    if isinstance(answer, Execution) and answer.finished:
        return answer.stdout.decode(errors="replace") if answer.exit_status else None
    worker.stop()
    raise UsageError(f"the assignment's comparison {comparison} {_failure(answer, job.seconds, memory)}")


def _array(name: str, values: Values) -> Array:
    return Array(name, values.dtype.name, values.shape, "input", values)


def _failure(answer: Execution | Finished | None, seconds: float, memory: int) -> str:
    if answer is None:
        return f"had not returned after {seconds:.0f} s"
    if isinstance(answer, Execution):
        said = answer.stderr.decode(errors="replace")
        return "".join(letter if letter.isprintable() else " " for letter in said)
    if answer.stopped:
        return f"passed its {answer.stopped} limit" + f" of {memory} GiB" * (answer.stopped == "memory")
    if answer.status == -signal.SIGKILL:
        raise MachineError("the process that runs the assignment's comparison was killed")
    how = signal.strsignal(-answer.status) if answer.status < 0 else f"status {answer.status}"
    return f"ended its process ({how})"


def _worker(sandbox: Sandbox, memory: int) -> Worker:
    key = (os.getpid(), sandbox)
    if key in _workers and _workers[key][1] < memory:
        _workers.pop(key)[0].stop()
    if key not in _workers:
        policy = Policy(seconds=None, memory_bytes=memory << 30)
        _workers[key] = Worker(sandbox, policy, lambda: _handle), memory
    return _workers[key][0]


@atexit.register
def _stop_workers() -> None:
    for (process, _), (worker, _) in _workers.items():
        if process == os.getpid():
            worker.stop()


# All below runs in the worker. It answers as a program would: status 0, or status 1 and a message.


def _handle(request: Request) -> Reply:
    assert isinstance(request.job.call, FunctionCall)
    (call,) = request.job.call.arguments
    file, _, name = call.name.rpartition(":")
    expected, actual, *inputs = arrays_of((call,))
    try:
        function: Callable[..., object] = getattr(_module(file, request.code), name)
        message = function(expected.start, actual.start, {array.name: array.start for array in inputs})
    except BaseException as error:  # noqa: BLE001 - `sys.exit` in a comparison is a failure too.
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == file]
        where = f" at line {lines[-1]}" if lines else ""
        return Reply(Execution(False, stderr=_cut(f"failed{where}: {type(error).__name__}: {error}")))
    if message is None:
        return Reply(Execution(True))
    if isinstance(message, str):
        return Reply(Execution(True, stdout=_cut(message), exit_status=1))
    return Reply(
        Execution(False, stderr=_cut(f"must return None or a message, not {type(message).__name__}"))
    )


def _cut(text: str) -> bytes:
    return text[:MESSAGE_CHARACTERS].encode(errors="replace")


@cache
def _module(file: str, source: bytes) -> ModuleType:
    module = sys.modules[file] = ModuleType(file)  # Dataclasses look their module up there.
    exec(compile(source, file, "exec"), vars(module))
    return module
