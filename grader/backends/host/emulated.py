"""Host code on the emulator: a new process for each case, answered by one worker for each submission."""

import os
import select
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, Literal

from msgspec import Struct, msgpack
from msgspec.structs import replace

from grader.backends.emulator import prepare
from grader.backends.emulator.backend import MEMORY_BYTES, emulation_seconds, execution_of
from grader.backends.host import student
from grader.backends.host.channel import Channel
from grader.backends.host.places import Places
from grader.backends.host.runtime import Runtime
from grader.backends.host.runtime.hardware import Hardware
from grader.backends.host.runtime.memory import ARENA_BYTES
from grader.backends.host.session import Session
from grader.backends.host.student import Stop, Student
from grader.backends.records import Execution, FunctionCall, Job
from grader.backends.worker import Handler, Reply, Request, Worker
from grader.build.host.records import Manifest, read_manifest
from grader.build.records import Build
from grader.sandbox import Policy, Sandbox
from grader.sandbox.usage import CPU_TIMES, STATE, TICKS_PER_SECOND

FLUSH_SECONDS = 0.5
SLOWDOWN = 30
"""How much longer than its CPU time host code may take on a busy machine."""
TICK_SECONDS = 0.05
PATIENCE, PATIENCE_SECONDS = 2, 1


class Plan(Struct, frozen=True):
    """What the worker needs from the build cache, which it cannot read."""

    ptx: list[str]
    manifest: Manifest | None
    """None asks for the last run's device work again, with this PTX."""
    unjudged: bool = False


class EmulatedHost:
    name: Literal["emulator", "gpu"] = "emulator"

    def __init__(self, sandbox: Sandbox) -> None:
        prepare()
        self._sandbox = sandbox
        self._handover, self._theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        policy = Policy(seconds=None, memory_bytes=2 * MEMORY_BYTES)
        self._worker = Worker(sandbox, policy, lambda: _handler(self._theirs), [self._theirs.fileno()])
        self._places: dict[str, Places] = {}

    def run(self, job: Job) -> Execution:
        memory = student.BASE_MEMORY_BYTES + 8 * student.input_bytes(student.program_call(job))
        policy = student.policy_for(job, memory, {"GRADER_MILLISECONDS": str(int(1000 * job.seconds) + 1)})
        return self._run(job, replace(policy, seconds=None), unjudged=False)

    def run_for_user(self, job: Job, policy: Policy) -> Execution:
        """With the user's own streams and folder. What the device did is kept for `repeat_launches`."""
        return self._run(job, policy, unjudged=True)

    def repeat_launches(self, job: Job, debug: Build) -> Execution:
        """Runs the last program's launches again on another build, without its host code."""
        assert job.build.program
        again = self._ask(job, Plan(_texts(debug.ptx), None))
        return replace(again, findings=self._places[job.build.program].fill_in(again.findings))

    def release(self) -> None:
        self._worker.stop()
        self._places.clear()

    def close(self) -> None:
        self.release()
        self._handover.close()
        self._theirs.close()

    def _run(self, job: Job, policy: Policy, unjudged: bool) -> Execution:
        program = job.build.program
        assert program, "the build has nothing to run on the emulator"
        manifest = read_manifest(program)
        self._worker.start()
        with Student(
            self._sandbox, program, student.program_call(job), policy, ARENA_BYTES, unjudged
        ) as process:
            with _open_status(process.process.pid) as status:
                socket.send_fds(
                    self._handover, [b"."], [process.line.fileno(), process.arena, status.fileno()]
                )
            try:
                seen = self._ask(job, Plan(_texts(job.build.ptx), manifest, unjudged))
            finally:
                self._drop_unclaimed()
            process.line.close()
            is_stopped = not seen.finished and student.VANISHED not in seen.findings
            ending = process.finish(FLUSH_SECONDS if is_stopped else job.seconds + PATIENCE_SECONDS)
            if seen.finished and isinstance(job.call, FunctionCall):
                ending = replace(ending, status=0)
            execution = process.conclude(job, seen, ending)
        places = self._places.setdefault(program, Places(self._sandbox, program, manifest))
        findings = places.fill_in(execution.findings)
        launches = (
            replace(run, arrays=tuple(replace(use, name=places.named(use.name)) for use in run.arrays))
            for run in execution.launches
        )
        return replace(execution, findings=findings, launches=tuple(launches))

    def _ask(self, job: Job, plan: Plan) -> Execution:
        seconds = emulation_seconds(job) + SLOWDOWN * job.seconds
        return execution_of(self._worker.ask(Request(job, msgpack.encode(plan)), seconds), seconds)

    def _drop_unclaimed(self) -> None:
        """A worker that died early has left this case's line for the next one to find."""
        while select.select([self._theirs], [], [], 0)[0]:
            for descriptor in socket.recv_fds(self._theirs, 1, 3)[1]:
                os.close(descriptor)


def _texts(paths: Sequence[str]) -> list[str]:
    return [Path(path).read_text("utf-8") for path in paths]


def _handler(handover: socket.socket) -> Handler:
    last: Hardware | None = None

    def handle(request: Request) -> Reply:
        nonlocal last
        job, plan = request.job, msgpack.decode(request.code, type=Plan)
        if plan.manifest is None:
            assert last
            return Reply(last.repeat(plan.ptx))
        line, arena, status = socket.recv_fds(handover, 1, 3)[1]
        with (
            socket.socket(fileno=line) as connection,
            os.fdopen(status, "rb"),
            Hardware(plan.ptx, job, plan.unjudged) as hardware,
        ):
            channel = Channel(connection, arena, _Patience(connection, status, job.seconds).wait)
            os.close(arena)
            last = hardware if plan.unjudged else None
            return Reply(
                Session(Runtime(channel, hardware, job.lucky), job, plan.manifest, plan.unjudged).run()
            )

    return handle


class _Patience:
    """Stands behind the process's own timer, which sleeping does not move and student code can stop.

    Time in which the process wants to run but the machine is busy does not count.
    """

    def __init__(self, line: socket.socket, status: int, seconds: float) -> None:
        """`status` is the process's open /proc/PID/stat."""
        self._events = select.poll()
        self._events.register(line, select.POLLIN)
        self._status, self._seconds, self._slept = status, seconds, 0.0

    def wait(self) -> bool:
        while not self._events.poll(1000 * TICK_SECONDS):
            try:
                fields = os.pread(self._status, 4096, 0).rpartition(b")")[2].split()
            except ProcessLookupError:
                return False
            self._slept += TICK_SECONDS * (fields[STATE] not in (b"R", b"D"))
            worked = sum(map(int, fields[CPU_TIMES])) / TICKS_PER_SECOND
            if self._slept + worked > PATIENCE * self._seconds + PATIENCE_SECONDS:
                raise Stop(student.timeout(self._seconds))
        return True


def _open_status(pid: int) -> BinaryIO:
    """A process that is gone already has closed its line, so that nobody will ask."""
    try:
        return Path(f"/proc/{pid}/stat").open("rb")
    except (FileNotFoundError, ProcessLookupError):
        return Path(os.devnull).open("rb")
