"""The process that stands between the grader and one confined child."""

import fcntl
import gc
import mmap
import os
import select
import signal
import socket
import struct
import time
from contextlib import suppress
from typing import NoReturn

from msgspec import Struct, msgpack

from grader.sandbox import child, linux, usage
from grader.sandbox.confine import Confinement
from grader.sandbox.records import Launch, Stopped
from grader.sandbox.scratch import Scratch

TICK_SECONDS = 0.025
MAX_THREADS = 1024
MAX_SLOWDOWN = 30
"""However busy the machine is, a limit ends after this many times its length on the wall clock."""
PIPE_BYTES = 1 << 18

SEND_OUTPUT, KILL, TIME_OUT = b"o", b"k", b"t"
NUMBER = struct.Struct("q")
CLOCK = struct.Struct("d")


class Report(Struct, frozen=True):
    """Sent after its length, and followed by the output. The child's pid is sent before any report."""

    sizes: tuple[int, int] = (0, 0)
    status: int | None = None
    """None while the child runs."""
    stopped: Stopped | None = None
    fault: str = ""


def serve(
    launch: Launch, confinement: Confinement, control: socket.socket, clock: mmap.mmap, grader: int
) -> NoReturn:
    try:
        gc.freeze()  # collecting the grader's objects would close descriptors whose numbers are in new use
        os.setsid()  # out of reach of Ctrl-C and of a kill aimed at the grader's group
        linux.close_all_but(0, 1, 2, control.fileno(), *launch.keep_fds)
        warden = Warden(launch, control, clock, grader)
        try:
            warden.start(confinement)
            warden.watch()
            report = warden.conclude()
        except Exception as error:  # noqa: BLE001 (reported to the grader, which raises it)
            warden.end_all()
            report = Report(status=1, fault=f"{type(error).__name__}: {error}")
        warden.send(report.status, report.stopped, report.fault)
    finally:
        os._exit(0)


class Warden:
    def __init__(self, launch: Launch, control: socket.socket, clock: mmap.mmap, grader: int) -> None:
        self.launch, self.policy = launch, launch.policy
        self.control, self.clock, self.grader = control, clock, grader
        self.pid = 0
        self.status: int | None = None
        self.stopped: Stopped | None = None
        self.asked_to_end = False
        self.output = (bytearray(), bytearray())
        self.pipes: dict[int, bytearray] = {}
        self.scratch: Scratch | None = None
        self.charged = self.cpu_seconds = 0.0

    def start(self, confinement: Confinement) -> None:
        launch, policy = self.launch, self.policy
        try:
            linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)
            # With passthrough the folder is the user's own, and may be of any size.
            if policy.scratch and not launch.passthrough:
                self.scratch = Scratch(policy.scratch, policy.file_bytes)
                if launch.user is not None:
                    self.scratch.hand_to(launch.user)
            self.meter = usage.Meter(launch.keep_fds, policy.processes or confinement.syscall_filter is None)
            self.kills_before = usage.out_of_memory_kills()
            self.woken = _wake_on_child_exit()
            streams = self._open_streams()
            lifeline, _held_until_exit = os.pipe()
            self.failure, failure = os.pipe()
            self.started = self.sampled = time.monotonic()
            self.pid = os.fork()
            if self.pid == 0:
                self.clock.close()
                child.become(launch, confinement, streams, lifeline, failure)
        finally:
            self.control.sendall(NUMBER.pack(self.pid))
        with suppress(OSError):  # the child does the same, and either may be first
            os.setpgid(self.pid, self.pid)
        for fd in {0, 1, 2, *streams, lifeline, failure, *launch.keep_fds}:
            with suppress(OSError):
                os.close(fd)

    def _open_streams(self) -> list[int]:
        if self.launch.passthrough:
            return [os.open(self.launch.stdin, os.O_RDONLY)] if self.launch.stdin else []
        streams = [os.open(self.launch.stdin or os.devnull, os.O_RDONLY)]
        for collected in self.output:
            ours, theirs = os.pipe()
            os.set_blocking(ours, False)
            with suppress(OSError):  # a user's pipes have a quota, and a small one is only slower
                fcntl.fcntl(ours, linux.F_SETPIPE_SZ, PIPE_BYTES)
            self.pipes[ours] = collected
            streams.append(theirs)
        return streams

    def watch(self) -> None:
        """Returns when the child has ended or must be ended."""
        while not self.stopped and os.getppid() == self.grader:
            events = select.poll()
            for fd in (self.woken, self.control.fileno(), *self.pipes):
                events.register(fd, select.POLLIN)
            ready = dict(events.poll(1000 * TICK_SECONDS))
            self._collect()
            if self.woken in ready:
                os.read(self.woken, 4096)
            if os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                return
            if self.control.fileno() in ready and not self._obey(self.control.recv(1)):
                return
            if time.monotonic() - self.sampled >= TICK_SECONDS:
                self.stopped = self.stopped or self._limit_passed()

    def _obey(self, request: bytes) -> bool:
        if request == TIME_OUT:
            self.stopped = self.stopped or "time"
        if request != SEND_OUTPUT:
            self.asked_to_end = True
            return False
        self._collect()
        if not self.stopped:
            self.send()
        return True

    def _collect(self) -> None:
        for fd, collected in list(self.pipes.items()):
            with suppress(BlockingIOError):
                data = os.read(fd, 4 * PIPE_BYTES)
                room = self.policy.output_bytes - sum(map(len, self.output))
                collected += data[:room]
                if len(data) > room:
                    self.stopped = self.stopped or "output"
                if not data:
                    del self.pipes[fd]

    def _limit_passed(self) -> Stopped | None:
        used = self.meter.measure(self.pid)
        self._charge(used)
        if max(used.memory_bytes, used.memfd_bytes) > self.policy.memory_bytes or used.threads > MAX_THREADS:
            return "memory"
        if self.scratch and self.scratch.overflows(used.unnamed_file_bytes):
            return "file"
        if self.policy.seconds is not None and self.charged > self.policy.seconds:
            return "time"
        return None

    def _charge(self, used: usage.Usage) -> None:
        """A sleeping child is charged the time that passed; one that wants to run, the CPU time it got."""
        now = time.monotonic()
        passed, got = now - self.sampled, used.cpu_seconds - self.cpu_seconds
        self.sampled, self.cpu_seconds = now, max(used.cpu_seconds, self.cpu_seconds)
        if used.wants_to_run:
            # CPU time comes in whole ticks, and many threads get more of it than passes.
            passed = max(passed / MAX_SLOWDOWN, min(got, passed + 1 / usage.TICKS_PER_SECOND))
        self.charged = min(self.charged + passed, now - self.started)
        CLOCK.pack_into(self.clock, 0, self.charged)

    def end_all(self) -> None:
        if not self.pid or self.status is not None:
            return
        for kill in (os.killpg, os.kill):
            with suppress(ProcessLookupError):
                kill(self.pid, signal.SIGKILL)
        self.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        # Orphans come to the warden, even those that left the group, as they can with the sandbox off.
        with suppress(ChildProcessError):
            while True:
                if os.waitpid(-1, os.WNOHANG)[0] == 0:
                    for orphan in usage.children():
                        os.kill(orphan, signal.SIGKILL)
                    time.sleep(0.001)

    def conclude(self) -> Report:
        self.end_all()
        self._collect()
        if self.status == -signal.SIGXFSZ or (self.scratch and self.scratch.overflows()):
            self.stopped = self.stopped or "file"
        if self.scratch:
            self.scratch.restore_modes(compiled=self.policy.processes)
        return Report(status=self.status, stopped=self.stopped, fault=self._fault())

    def _fault(self) -> str:
        """What went wrong that was the machine's doing."""
        if failure := os.read(self.failure, 4096):
            return failure.decode(errors="replace")
        if self.stopped:
            return ""
        if self.scratch and self.scratch.disk_is_full(failed=self.status not in (0, -signal.SIGKILL)):
            return f"the disk that holds {self.scratch.folder} is full. Free some space, or set TMPDIR."
        if (
            self.status == -signal.SIGKILL
            and not self.asked_to_end
            and usage.out_of_memory_kills() > self.kills_before
        ):
            return "the machine ran out of memory. Use fewer --jobs, or a machine with more."
        return ""

    def send(self, status: int | None = None, stopped: Stopped | None = None, fault: str = "") -> None:
        stdout, stderr = self.output
        report = msgpack.encode(Report((len(stdout), len(stderr)), status, stopped, fault))
        self.control.sendall(NUMBER.pack(len(report)) + report)
        for collected in filter(None, self.output):
            self.control.sendall(collected)
            collected.clear()


def _wake_on_child_exit() -> int:
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    return woken
