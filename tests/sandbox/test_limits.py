import mmap
import os
import subprocess
import time

import pytest

from grader.errors import MachineError
from grader.sandbox import Policy, Sandbox, usage

MIB = 1 << 20


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize(
    ("what", "limit", "stopped"),
    [
        ("spin", {"seconds": 0.1}, "time"),
        ("hog", {"memory_bytes": 32 * MIB}, "memory"),
        ("hog-in-thread", {"memory_bytes": 32 * MIB}, "memory"),
        ("hog-memfd", {"memory_bytes": 32 * MIB}, "memory"),
        ("one-file", {"file_bytes": MIB}, "file"),
        ("many-files", {"file_bytes": MIB}, "file"),
        ("deleted-files", {"file_bytes": MIB}, "file"),
        ("empty-files", {}, "file"),
    ],
)
def test_each_limit_stops_the_program_and_is_named(attempt, what, limit, stopped, enabled):
    assert attempt(what, enabled=enabled, **{"seconds": 5} | limit).stopped == stopped


def test_a_sleeper_runs_out_of_time():
    assert Sandbox().run(["sleep", "60"], Policy(seconds=0.1)).stopped == "time"


@pytest.mark.parametrize("stream", [1, 2])
def test_a_flood_is_cut_at_the_limit(attempt, stream):
    done = attempt("flood", stream, output_bytes=MIB)
    assert (done.stopped, len((done.stdout, done.stderr)[stream - 1])) == ("output", MIB)


def test_reaching_a_limit_exactly_is_fine(attempt, scratch):
    (scratch / "input").write_bytes(bytes(8 * MIB))
    assert attempt("one-file", file_bytes=4 * MIB).stopped is None
    done = Sandbox().run(
        ["head", "-c", str(20 * MIB), "/dev/zero"], Policy(output_bytes=20 * MIB, file_bytes=0)
    )
    assert (done.status, done.stopped, done.stdout.count(0)) == (0, None, 20 * MIB)


def test_a_compilers_processes_share_one_memory_limit(probe):
    policy = Policy(read=(probe,), processes=True, memory_bytes=300 * MIB, seconds=10)
    assert Sandbox().run(["sh", "-c", f"{probe} hog & {probe} hog"], policy).stopped == "memory"


def test_inherited_and_merely_reserved_memory_is_free():
    ballast = bytearray(b"x") * (64 * MIB)

    def work():
        with mmap.mmap(-1, 1 << 30):
            time.sleep(0.15)
        return ballast[0]

    assert Sandbox().run(work, Policy(memory_bytes=32 * MIB)).status == ord("x")


def test_waiting_for_a_busy_processor_is_not_charged(probe):
    core = {min(os.sched_getaffinity(0))}

    def work():
        os.sched_setaffinity(0, core)
        while time.process_time() < 0.1:
            pass

    # Each in a session of its own, as the child is, since Linux may share a processor out by session.
    rivals = [subprocess.Popen([probe, "spin"], start_new_session=True) for _ in range(7)]
    try:
        for rival in rivals:
            os.sched_setaffinity(rival.pid, core)
        started = time.monotonic()
        done = Sandbox().run(work, Policy(seconds=0.3))
        assert time.monotonic() - started > 0.3
        assert (done.status, done.stopped) == (0, None)
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


def test_a_full_disk_is_the_machines_fault(monkeypatch, attempt):
    monkeypatch.setattr(os, "statvfs", lambda _: os.statvfs_result((4096, 4096, 1000, 0, 0, 9, 9, 9, 0, 255)))
    with pytest.raises(MachineError, match="is full"):
        attempt("write", "result")


def test_a_kill_for_want_of_the_machines_memory_is_the_machines_fault(monkeypatch):
    suicide = ["sh", "-c", "kill -9 $$"]
    monkeypatch.setattr(usage, "out_of_memory_kills", lambda: 0)
    assert Sandbox().run(suicide, Policy()).status == -9
    monkeypatch.setattr(usage, "out_of_memory_kills", iter([0, 1]).__next__)
    with pytest.raises(MachineError, match="ran out of memory"):
        Sandbox().run(suicide, Policy())
