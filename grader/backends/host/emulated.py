"""Host code on the emulator: a new process for each case, answered by one worker for each submission."""

import os
import select
import socket
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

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

FLUSH_SECONDS = 0.5
PATIENCE, PATIENCE_SECONDS = 3, 2
"""The process times its own work. One that sleeps instead gets this many times as long, and a little more."""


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
            socket.send_fds(self._handover, [b"."], [process.line.fileno(), process.arena])
            try:
                seen = self._ask(job, Plan(_texts(job.build.ptx), manifest, unjudged))
            finally:
                self._drop_unclaimed()
            process.line.close()
            is_stopped = not seen.finished and student.VANISHED not in seen.findings
            ending = process.finish(FLUSH_SECONDS if is_stopped else job.seconds + student.GRACE_SECONDS)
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
        seconds = emulation_seconds(job) + (PATIENCE + 20) * job.seconds
        return execution_of(self._worker.ask(Request(job, msgpack.encode(plan)), seconds), seconds)

    def _drop_unclaimed(self) -> None:
        """A worker that died early has left this case's line for the next one to find."""
        while select.select([self._theirs], [], [], 0)[0]:
            for descriptor in socket.recv_fds(self._theirs, 1, 2)[1]:
                os.close(descriptor)


def _texts(paths: Sequence[str]) -> list[str]:
    return [Path(path).read_text() for path in paths]


def _handler(handover: socket.socket) -> Handler:
    last: Hardware | None = None

    def handle(request: Request) -> Reply:
        nonlocal last
        job, plan = request.job, msgpack.decode(request.code, type=Plan)
        if plan.manifest is None:
            assert last
            return Reply(last.repeat(plan.ptx))
        line, arena = socket.recv_fds(handover, 1, 2)[1]
        with socket.socket(fileno=line) as connection, Hardware(plan.ptx, job, plan.unjudged) as hardware:
            channel = Channel(connection, arena, _Patience(connection, job.seconds).wait)
            os.close(arena)
            last = hardware if plan.unjudged else None
            return Reply(
                Session(Runtime(channel, hardware, job.lucky), job, plan.manifest, plan.unjudged).run()
            )

    return handle


class _Patience:
    """Adds up the time in which it is the student's turn."""

    def __init__(self, line: socket.socket, seconds: float) -> None:
        self._events = select.poll()
        self._events.register(line, select.POLLIN)
        self._seconds, self._left = seconds, PATIENCE * seconds + PATIENCE_SECONDS

    def wait(self) -> bool:
        while self._left > 0:
            began = time.monotonic()
            is_ready = self._events.poll(1000 * min(self._left, 3600))
            self._left -= time.monotonic() - began
            if is_ready:
                return True
        raise Stop(student.timeout(self._seconds))
