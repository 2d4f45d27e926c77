"""Where the grading happens: on this machine's cores, or on a Dask cluster."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from grader.course import child, graders
from grader.course.jobs import Equipment, Fault, Setup
from grader.errors import MachineError
from grader.intake import Submission
from grader.result.model import Result
from grader.sandbox.linux import MACHINE_BYTES, allowed_cores

BYTES_PER_JOB = 1 << 30
CONNECT_SECONDS = 15
RECOUNT_SECONDS = 2
LEAST_ROOM = 16
GONE = "the Dask scheduler has gone. What is graded is kept, and the same command goes on from there"


class Pool(Protocol):
    def room(self) -> int:
        """How many jobs to have under way. A few are enough, and keep memory flat."""

    def equipment(self) -> Future[Equipment | Fault]: ...

    def submit(self, submission: Submission) -> Future[Result | Fault]: ...

    def close(self) -> None: ...


def usable_cores() -> int:
    """Within a container's quota, and what the memory can feed."""
    cores = allowed_cores()
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text("utf-8").split())
        cores = min(cores, math.ceil(quota / period))
    return max(1, min(cores, MACHINE_BYTES // BYTES_PER_JOB))


class Local:
    def __init__(self, setup: Setup, jobs: int | None) -> None:
        self._setup, self._jobs = setup, jobs or usable_cores()
        # These threads only wait for their processes, and start only once this one has stopped forking.
        self._threads = ThreadPoolExecutor(self._jobs)

    def room(self) -> int:
        return 2 * self._jobs

    def equipment(self) -> Future[Equipment | Fault]:
        """Found out here, since starting a process would be a third of an unchanged rerun."""
        found: Future[Equipment | Fault] = Future()
        found.set_result(child.equipment(self._setup))
        return found

    def submit(self, submission: Submission) -> Future[Result | Fault]:
        return self._threads.submit(graders.grade, self._setup, submission)

    def close(self) -> None:
        graders.end_run(self._setup.run)
        self._threads.shutdown(cancel_futures=True)


class Cluster:
    """Dask itself gives the jobs of a worker that dies to the others."""

    def __init__(self, setup: Setup, jobs: int | None, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise MachineError("--scheduler needs Dask. Fix: pip install distributed") from None
        logging.disable()  # Dask logs tracebacks for what is reported here in words.
        connect: Any = distributed.Client
        try:
            self._client = connect(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise MachineError(f"no Dask scheduler answers at {address}: {error}") from None
        self._run, self._jobs = setup.run, jobs
        self._tasks: set[object] = set()  # Dask drops a task that nobody holds.
        # A task, so that it is sent once but outlives any worker.
        self._setup = self._client.submit(_same, setup, pure=False)
        self._threads, self._counted = 0, -math.inf

    def room(self) -> int:
        if time.monotonic() - self._counted > RECOUNT_SECONDS:
            self._threads, self._counted = sum(self._ask(self._client.nthreads).values()), time.monotonic()
        self._demand_connection()
        return self._jobs or max(2 * self._threads, LEAST_ROOM)

    def equipment(self) -> Future[Equipment | Fault]:
        return self._submit(graders.equipment)

    def submit(self, submission: Submission) -> Future[Result | Fault]:
        return self._submit(graders.grade_remotely, submission)

    def _submit[Answer](self, job: Callable[..., Answer], *arguments: object) -> Future[Answer]:
        """Dask's own executor would never settle a job whose worker dies while its result is fetched."""
        future: Future[Answer] = Future()
        task = self._ask(self._client.submit, job, self._setup, *arguments, pure=False)
        self._tasks.add(task)

        def settle(_: object) -> None:
            try:
                future.set_result(task.result())
            except BaseException as error:  # noqa: BLE001 - Dask's cancellation is no Exception.
                future.set_exception(RuntimeError(repr(error)))
            self._tasks.discard(task)

        task.add_done_callback(settle)
        return future

    def _ask(self, call: Callable[..., Any], *arguments: object, **settings: object) -> Any:
        self._demand_connection()
        try:
            return call(*arguments, **settings)
        except OSError:
            raise MachineError(GONE) from None

    def _demand_connection(self) -> None:
        if self._client.status != "running":
            raise MachineError(GONE)

    def close(self) -> None:
        with suppress(MachineError):
            self._ask(self._client.run, graders.end_run, self._run, on_error="ignore")
        with suppress(OSError):
            self._client.close(timeout=1)


def _same(setup: Setup) -> Setup:
    return setup
