import os
import select
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from grader.errors import MachineError
from grader.sandbox import Finished, Policy, Sandbox


def test_streams_and_status(tmp_path):
    (tmp_path / "in").write_bytes(b"data")
    command = ["sh", "-c", "cat /dev/stdin; echo oops >&2; exit 3"]
    done = Sandbox().run(command, Policy(processes=True), stdin=tmp_path / "in")
    assert done == Finished(3, b"data", b"oops\n")


def test_passthrough_uses_the_users_own_streams(capfd):
    assert Sandbox().run(["echo", "hi"], Policy(), passthrough=True) == Finished(0, b"", b"")
    assert capfd.readouterr().out == "hi\n"


def test_a_function_that_raises_shows_why():
    done = Sandbox().run(lambda: 1 / 0, Policy())
    assert done.status == 1
    assert b"ZeroDivisionError" in done.stderr


@pytest.mark.parametrize("fault", ["program", "stdin", "scratch"])
def test_what_cannot_start_is_the_machines_fault(tmp_path, fault):
    absent = {fault: tmp_path / "absent"}
    with pytest.raises(MachineError, match="No such file"):
        Sandbox().run(
            [absent.get("program", "true")], Policy(scratch=absent.get("scratch")), stdin=absent.get("stdin")
        )


def test_an_unattended_child_neither_blocks_nor_times_out():
    process = Sandbox().start(["head", "-c", "4000000", "/dev/zero"], Policy(seconds=0.3))
    time.sleep(0.5)
    deadline = time.monotonic() + 10
    while Path(f"/proc/{process.pid}").exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    done = process.wait()
    assert (done.status, done.stopped, len(done.stdout)) == (0, None, 4000000)
    assert process.wait() == done


@pytest.fixture
def worker():
    ours, theirs = socket.socketpair()

    def serve():
        while (request := theirs.recv(1)) != b"q":
            if request == b"h":
                time.sleep(60)
            if request == b"m":
                _held = bytearray(b"x") * (64 << 20)
                time.sleep(60)
            os.write(1, request * (2000 if request == b"f" else 600))
            theirs.send(request)

    policy = Policy(seconds=None, output_bytes=1000, memory_bytes=32 << 20)
    with ours, Sandbox().start(serve, policy, keep_fds=[theirs.fileno()]) as process:
        theirs.close()
        yield process, ours


def test_a_worker_has_a_fresh_output_limit_for_each_case(worker):
    process, channel = worker
    for request in (b"a", b"b", b"c"):
        channel.send(request)
        assert process.wait_readable(channel.fileno(), 10)
        assert channel.recv(1) == request
        assert process.output() == (request * 600, b"")
    channel.send(b"q")
    assert process.wait() == Finished(0, b"", b"")


@pytest.mark.parametrize(("request_", "stopped"), [(b"h", "time"), (b"m", "memory"), (b"f", "output")])
def test_a_worker_that_passes_a_limit_is_over(worker, request_, stopped):
    process, channel = worker
    channel.send(request_)
    process.wait_readable(channel.fileno(), 0.1 if stopped == "time" else 10)
    process.output()
    assert process.kill().stopped == stopped


def test_waiting_ends_with_the_process():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        process = Sandbox().start(["false"], Policy())
        assert not process.wait_readable(ours.fileno(), None)
    assert process.wait().status == 1


def closes(fd):
    """True once every process that inherited the pipe is gone."""
    return bool(select.select([fd], [], [], 10)[0]) and os.read(fd, 1) == b""


@pytest.mark.parametrize(
    ("enabled", "command"), [(True, "sleep 60 &"), (False, "setsid sleep 60 & sleep 0.1")]
)
def test_nothing_outlives_the_child(enabled, command):
    watched, held = os.pipe()
    assert Sandbox(enabled).run(["sh", "-c", command], Policy(processes=True), keep_fds=[held]).status == 0
    os.close(held)
    assert closes(watched)
    os.close(watched)


GRADER = """
from grader.sandbox import Policy, Sandbox
command = ["sh", "-c", "sleep 60 & sleep 60 & echo $PPID; wait"]
Sandbox().run(command, Policy(processes=True), passthrough=True)
"""


@pytest.mark.parametrize("death", ["kill -9", "Ctrl-C", "kill -9 of the warden too"])
def test_nothing_outlives_the_grader(death):
    with subprocess.Popen(
        [sys.executable, "-c", GRADER], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as grader:
        warden = int(grader.stdout.readline())
        if "warden" in death:
            os.kill(warden, signal.SIGKILL)
        grader.send_signal(signal.SIGINT if death == "Ctrl-C" else signal.SIGKILL)
        assert closes(grader.stdout.fileno())


def test_an_interrupted_wait_ends_the_child_and_leaves_nothing_to_raise():
    process = Sandbox().start(["sleep", "60"], Policy())
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            process.wait()
    finally:
        signal.signal(signal.SIGALRM, earlier)
    assert process.kill().status == -signal.SIGKILL


def test_no_descriptors_are_left_open():
    before = len(list(Path("/proc/self/fd").iterdir()))
    kept = [Sandbox().start(["sleep", "60"], Policy()) for _ in range(3)]
    assert [process.kill().status for process in kept] == [-signal.SIGKILL] * 3
    assert len(list(Path("/proc/self/fd").iterdir())) == before
