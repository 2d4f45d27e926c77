"""The grader's side: starting a confined process, and waiting for it."""

import mmap
import os
import select
import signal
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from msgspec import Struct, msgpack, structs

from grader.errors import MachineError
from grader.sandbox import confine, rlimits, warden
from grader.sandbox.records import Finished, Launch, Policy, Target


class Process:
    """A running child. Leaving a `with` block, or dropping the object, kills it."""

    def __init__(self, launch: Launch, confinement: confine.Confinement) -> None:
        self._name = "a worker" if callable(launch.target) else str(launch.target[0])
        self._finished: Finished | None = None
        self._fault = ""
        self._pid: int | None = None
        self._clock = mmap.mmap(-1, warden.CLOCK.size)
        self._control, theirs = socket.socketpair()
        grader = os.getpid()
        with theirs:
            self._warden = os.fork()
            if self._warden == 0:
                warden.serve(launch, confinement, theirs, self._clock, grader)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(MachineError):
            self.kill()

    @property
    def pid(self) -> int:
        if self._pid is None:
            self._pid = self._read_number()
        return self._pid

    @property
    def seconds(self) -> float:
        """The time charged so far, to within a tick. Waiting for a busy machine is not charged."""
        return float(warden.CLOCK.unpack_from(self._clock)[0])

    def wait(self) -> Finished:
        """Holds the output that `output` has not yet returned. May be called again."""
        if self._finished is None:
            self._receive()
        if self._fault:
            raise MachineError(f"Could not run {self._name}: {self._fault}")
        assert self._finished is not None
        return self._finished

    def kill(self) -> Finished:
        """If it had already ended or been stopped, the result says how."""
        self._ask(warden.KILL)
        return self.wait()

    def output(self) -> tuple[bytes, bytes]:
        """stdout and stderr since the last call. The output limit starts anew."""
        if self._finished is None:
            self._ask(warden.SEND_OUTPUT)
            if (output := self._receive()) is not None:
                return output
        finished = self.wait()
        self._finished = structs.replace(finished, stdout=b"", stderr=b"")
        return finished.stdout, finished.stderr

    def wait_readable(self, fd: int, seconds: float | None) -> bool:
        """True once `fd` has data or is at its end. After False the process is over, and `wait` says why.

        Running out of `seconds` stops the process, as any other limit does.
        """
        events = select.poll()
        events.register(fd, select.POLLIN)
        if self._finished is not None or not self.pid:
            return bool(events.poll(0))
        events.register(self._control, select.POLLIN)
        started, charged, left = time.monotonic(), self.seconds, seconds
        while not (ready := events.poll(None if left is None else 1000 * min(max(left, 0.005), 3600))):
            assert seconds is not None
            left = seconds - min(time.monotonic() - started, self.seconds - charged)
            if left <= 0:
                self._ask(warden.TIME_OUT)
                self.wait()
                return False
        return fd in dict(ready)

    def _ask(self, request: bytes) -> None:
        with suppress(OSError):  # the warden has sent its last report and gone
            self._control.send(request, socket.MSG_NOSIGNAL)

    def _receive(self) -> tuple[bytes, bytes] | None:
        """Reads one report. Returns its output, unless it is the last."""
        try:
            _ = self.pid
            report = msgpack.decode(self._read(self._read_number()), type=warden.Report)
            stdout, stderr = map(self._read, report.sizes)
        except BaseException as error:
            # After Ctrl-C or SIGTERM the clean-up kills this again, and must not raise an error of its own.
            fault = "its supervising process failed" if isinstance(error, Exception) else ""
            self._close(Finished(-signal.SIGKILL, b"", b""), fault)
            raise
        if report.status is None:
            return stdout, stderr
        self._close(Finished(report.status, stdout, stderr, report.stopped), report.fault)
        return None

    def _close(self, finished: Finished, fault: str) -> None:
        self._finished, self._fault = finished, fault
        self._control.shutdown(socket.SHUT_RDWR)  # a warden that is still watching takes this as a kill
        self._control.close()
        with suppress(ChildProcessError):
            os.waitpid(self._warden, 0)

    def _read_number(self) -> int:
        return int(warden.NUMBER.unpack(self._read(warden.NUMBER.size))[0])

    def _read(self, size: int) -> bytes:
        parts = []
        while size:
            try:
                part = self._control.recv(size, socket.MSG_WAITALL)
            except ConnectionResetError:
                part = b""
            if not part:
                raise MachineError(f"Could not run {self._name}: its supervising process was killed")
            parts.append(part)
            size -= len(part)
        return b"".join(parts)


class Sandbox(Struct, frozen=True):
    enabled: bool = True
    """Switched off, it still keeps the limits, the clean environment and the clean-up."""
    user: int | None = None
    """A uid that root drops to. With one, a machine without Landlock or seccomp will do."""

    def start(
        self,
        target: Target,
        policy: Policy,
        *,
        stdin: Path | None = None,
        keep_fds: Sequence[int] = (),
        passthrough: bool = False,
    ) -> Process:
        """Returns at once. `keep_fds` keep their numbers; `passthrough` hands over the user's own streams."""
        if policy.scratch:
            policy = structs.replace(policy, scratch=policy.scratch.absolute())
        user = self.user if os.geteuid() == 0 else None
        launch = Launch(target, policy, stdin, tuple(keep_fds), passthrough, user)
        rlimits.demand_room(launch)
        try:
            return Process(launch, confine.plan(launch) if self.enabled else confine.Confinement())
        except OSError as error:
            raise MachineError(f"Could not start a process: {error}") from error

    def run(
        self,
        target: Target,
        policy: Policy,
        *,
        stdin: Path | None = None,
        keep_fds: Sequence[int] = (),
        passthrough: bool = False,
    ) -> Finished:
        return self.start(target, policy, stdin=stdin, keep_fds=keep_fds, passthrough=passthrough).wait()
