"""A sandboxed, forked process that runs job after job, and is replaced when one of them ruins it."""

import socket
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

from msgspec import Struct

from grader.backends import wire
from grader.backends.records import Execution, Job
from grader.errors import MachineError
from grader.sandbox import Finished, Policy, Process, Sandbox

STARTUP_SECONDS = 300
TRANSFER_SECONDS = 300


class Request(Struct, frozen=True):
    job: Job
    code: bytes = b""
    """PTX or a GPU module. The worker cannot read the build cache, which holds the references too."""
    stateless: bool = False
    """The code has no variables of its own, so a module that is loaded already will do."""


class Reply(Struct, frozen=True):
    execution: Execution | None = None
    ruined: bool = False
    """The process cannot run another job, as after an illegal access on a GPU."""
    fault: str = ""
    """What is wrong with the machine."""


Handler = Callable[[Request], Reply]


class Worker:
    def __init__(
        self, sandbox: Sandbox, policy: Policy, set_up: Callable[[], Handler], keep_fds: Sequence[int] = ()
    ) -> None:
        """`set_up` runs in the new process, and may raise `MachineError`."""
        self._sandbox, self._policy, self._set_up = sandbox, policy, set_up
        self._keep_fds = keep_fds
        self._live: tuple[Process, socket.socket] | None = None
        self._ready = False
        self.printed = b""
        """What the process printed during the last job that it answered."""

    def start(self) -> tuple[Process, socket.socket]:
        """Returns at once, so that a slow start can overlap with a build."""
        if self._live is None:
            ours, theirs = socket.socketpair()
            with theirs, ExitStack() as unless_started:
                unless_started.enter_context(ours)
                target = lambda: _serve(theirs, self._set_up)  # noqa: E731
                kept = [theirs.fileno(), *self._keep_fds]
                self._live = self._sandbox.start(target, self._policy, keep_fds=kept), ours
                unless_started.pop_all()
            ours.settimeout(TRANSFER_SECONDS)
            self._ready = False
        return self._live

    def ask(self, request: Request, seconds: float) -> Execution | Finished | None:
        """The execution; or how the process ended, if it did; or None if it did not answer in time."""
        process, channel = self.start()
        if not self._ready:
            if not isinstance(greeting := self._listen(STARTUP_SECONDS), Reply):
                said = greeting.stderr.decode(errors="replace")[-2000:] if greeting else "it hung"
                raise MachineError(f"a worker process did not start: {said}")
            self._ready = True
        with suppress(wire.BrokenWire):  # Listening tells how it ended.
            wire.send(channel, request)
        reply = self._listen(seconds)
        if not isinstance(reply, Reply):
            return reply
        self.printed = process.output()[0]
        if reply.ruined:
            self.stop()
        return reply.execution

    def _listen(self, seconds: float) -> Reply | Finished | None:
        process, channel = self.start()
        try:
            reply = wire.receive(channel, Reply) if process.wait_readable(channel.fileno(), seconds) else None
        except wire.BrokenWire:
            return self.stop()
        if reply is None:
            finished = self.stop()
            return finished if finished and finished.stopped not in (None, "time") else None
        if reply.fault:
            self.stop()
            raise MachineError(reply.fault)
        return reply

    def stop(self) -> Finished | None:
        if self._live is None:
            return None
        (process, channel), self._live = self._live, None
        finished = process.kill()
        channel.close()
        return finished


def _serve(channel: socket.socket, set_up: Callable[[], Handler]) -> None:
    with suppress(wire.BrokenWire):
        try:
            handle = set_up()
            wire.send(channel, Reply())
            while True:
                wire.send(channel, handle(wire.receive(channel, Request)))
        except MachineError as error:
            wire.send(channel, Reply(fault=str(error)))
