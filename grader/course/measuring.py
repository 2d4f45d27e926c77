"""Finds each student's measured result: the stored one if nothing has changed, or else a new one."""

from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cached_property
from typing import NoReturn

from grader.cache import digest
from grader.course.jobs import Equipment, Fault, Setup
from grader.course.pools import Pool
from grader.course.progress import progress
from grader.course.store import Store
from grader.course.students import Student
from grader.errors import ExitStatus, MachineError, UsageError
from grader.intake import Submission
from grader.result.model import Provenance, Result

Measured = tuple[Student, Result | Fault | None]
Alike = list[Student]
"""Students with the very same files, such as a group. They are graded once."""

BOTH = ("emulator", "gpu")
PATIENCE_SECONDS = 5


class Measuring:
    def __init__(
        self, setup: Setup, store: Store, open_pool: Callable[[], Pool], say: Callable[[str], None]
    ) -> None:
        self._options, self._open_pool, self._say = setup.options, open_pool, say
        self._kept = store.measured
        self._basis = (setup.code, setup.assignment.fingerprint)
        self._has_hidden = any(group.hidden for group in setup.assignment.spec.groups)
        self.graded = self.reused = 0
        self.notices: list[str] = []

    def results(self, students: Sequence[Student], again: Collection[str]) -> Generator[Measured, None, None]:
        """Yields every student once, as soon as there is an outcome. None is for one who is absent."""
        waiting: dict[str, Alike] = {}
        for student in students:
            if student.id in again and isinstance(work := _load(student), Submission):
                for backends in (BOTH, ("emulator",), ("gpu",)):
                    self._kept.forget(self._key(work.digest, backends))
        for student in students:
            if student.entry is None:
                yield student, None
            elif isinstance(work := _load(student), Fault):
                waiting[f"unread {student.id}"] = [student]
            elif result := self._stored(work.digest):
                self.reused += 1
                yield student, result
            else:
                waiting.setdefault(work.digest, []).append(student)
        if waiting:
            yield from self._grade_all(deque(waiting.values()))

    def close(self) -> None:
        if "_pool" in vars(self):
            self._pool.close()

    def _key(self, source_hash: str, backends: tuple[str, ...]) -> str:
        options = self._options
        secret = options.secret if self._has_hidden else None
        on_gpu = (options.timings, options.pinned_managed) if "gpu" in backends else ()
        settings = (options.seed, secret, options.slow, options.sandbox.enabled, on_gpu)
        return digest(self._basis, source_hash, backends, settings)

    def _stored(self, source_hash: str) -> Result | None:
        """A result from a GPU stays good on a machine without one, such as the laptop used for marking."""
        asked = self._options.backend
        for backends in [BOTH, ("emulator",)] if asked == "auto" else [(asked,)]:
            if result := self._kept.get(self._key(source_hash, backends)):
                here = self._equipment_if_any
                if here is None or ("gpu" in backends and "gpu" not in here.backends):
                    return result
                if (backends, result.run.compiler) == (here.backends, here.compilers):
                    return result
        return None

    @cached_property
    def _equipment_if_any(self) -> Equipment | None:
        """A machine that cannot grade at all can still be used for marking."""
        try:
            return self._equipment
        except MachineError:
            return None

    @cached_property
    def _pool(self) -> Pool:
        return self._open_pool()

    @cached_property
    def _equipment(self) -> Equipment:
        future = self._pool.equipment()
        if not wait([future], PATIENCE_SECONDS).done:
            self._say("waiting for a worker to start")
        while not wait([future], 1).done:
            self._pool.room()
        if isinstance(answer := _answer(future), Fault):
            self._pool.room()  # A lost cluster is the better explanation.
            _give_up(answer)
        self.notices += answer.notices
        return answer

    def _grade_all(self, queue: deque[Alike]) -> Iterator[Measured]:
        """Second tries come last and run alone, since a fault is often a lack of memory."""
        backends, total = self._equipment.backends, sum(map(len, queue))
        retries: deque[Alike] = deque()
        with progress(total) as show:
            for jobs, is_retry in ((queue, False), (retries, True)):
                for alike, outcome in self._run(jobs, is_retry, lambda oldest: show(self.graded, oldest)):
                    if isinstance(outcome, Result):
                        _demand_same(outcome.run, self._equipment)
                        self._kept.keep(self._key(outcome.run.source_hash, backends), outcome)
                    elif outcome.general:
                        _give_up(outcome)
                    elif not is_retry:
                        retries.append(alike)
                        continue
                    self.graded += len(alike)
                    yield from ((student, outcome) for student in alike)

    def _run(
        self, queue: deque[Alike], alone: bool, show: Callable[[str], None]
    ) -> Iterator[tuple[Alike, Result | Fault]]:
        running: dict[Future[Result | Fault], Alike] = {}
        while queue or running:
            room = self._pool.room()
            while queue and len(running) < (1 if alone else room):
                alike = queue.popleft()
                if isinstance(work := _load(alike[0]), Fault):
                    yield alike, work
                else:
                    running[self._pool.submit(work)] = alike
            if running:
                show(next(iter(running.values()))[0].id)
            for future in wait(running, 1, FIRST_COMPLETED).done:
                yield running.pop(future), _answer(future)


def _load(student: Student) -> Submission | Fault:
    assert student.entry
    try:
        return student.entry.load()
    except MachineError as error:
        return Fault(str(error))


def _answer[Answer](future: Future[Answer]) -> Answer | Fault:
    try:
        return future.result()
    except Exception as error:  # noqa: BLE001 - Dask raises what the worker did, or that it died.
        return Fault(f"the worker failed: {error}")


def _demand_same(run: Provenance, expected: Equipment) -> None:
    if run.backends != expected.backends:
        raise MachineError(
            "only some of the workers can use a GPU, so the class would not be graded alike. "
            "Fix: use workers of one kind, or --backend emulator"
        )
    if run.compiler != expected.compilers:
        raise MachineError(
            f"one worker has {expected.compilers} and another {run.compiler}, so the class would not be "
            "graded alike. Fix: give them the same compilers"
        )


def _give_up(fault: Fault) -> NoReturn:
    raise (UsageError if fault.status == ExitStatus.USAGE else MachineError)(fault.message)
