"""Every attempt is aimed at something that the test made, and is shown to work with the sandbox off."""

import errno
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from grader.errors import MachineError
from grader.sandbox import Policy, Sandbox, landlock_abi, missing, paths

DENIED = {errno.EPERM, errno.EACCES, errno.ENOSYS}
POLICIES = pytest.mark.parametrize("policy", [{}, {"processes": True}, {"gpu": True}], ids=str)


@pytest.fixture
def secret(tmp_path):
    path = tmp_path / "expected.txt"
    path.write_text("forty_two", "utf-8")
    return path


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "60"], env={"TOKEN": "secret"}) as process:
        yield process.pid
        process.kill()


def assert_only_the_sandbox_stops(attempt, what, target, policy):
    assert attempt(what, target, **policy).status in DENIED
    assert attempt(what, target, enabled=False).status == 0


@POLICIES
@pytest.mark.parametrize(
    "what", ["write", "empty", "truncate", "remove", "rename", "link", "symlink", "chmod", "touch"]
)
def test_a_readable_file_cannot_be_changed_or_linked(attempt, secret, what, policy):
    assert_only_the_sandbox_stops(attempt, what, secret, policy | {"read": (secret,)})


@POLICIES
def test_only_listed_files_can_be_read(attempt, secret, policy):
    assert_only_the_sandbox_stops(attempt, "read", secret, policy)
    assert_only_the_sandbox_stops(attempt, "read", secret.parent, policy)
    assert_only_the_sandbox_stops(attempt, "write", secret.with_name("new"), policy)
    assert attempt("read", secret, read=(secret.parent,), **policy).status == 0


@POLICIES
@pytest.mark.parametrize("entry", ["environ", "cmdline", "maps"])
def test_proc_shows_nothing_of_other_processes(attempt, bystander, entry, policy):
    assert_only_the_sandbox_stops(attempt, "read", f"/proc/{bystander}/{entry}", policy)


@POLICIES
@pytest.mark.parametrize("what", ["signal", "prlimit", "renice", "sigio"])
def test_other_processes_are_out_of_reach(attempt, bystander, what, policy):
    assert_only_the_sandbox_stops(attempt, what, bystander, policy)


def test_no_tracing(attempt, bystander):
    assert attempt("ptrace", bystander).status == errno.EPERM


@POLICIES
def test_no_network(attempt, policy):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX) as unix,
        tempfile.TemporaryDirectory() as short,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(f"{short}/socket")
        unix.listen()
        assert_only_the_sandbox_stops(attempt, "tcp", tcp.getsockname()[1], policy)
        assert_only_the_sandbox_stops(attempt, "udp", udp.getsockname()[1], policy)
        assert_only_the_sandbox_stops(attempt, "unix", unix.getsockname(), policy)


@pytest.mark.parametrize("what", ["fork", "regroup", "fifo", "mkdir", "datagram-pair"])
def test_what_a_students_program_may_not_do(attempt, scratch, what):
    assert_only_the_sandbox_stops(attempt, what, "", {})
    if what == "mkdir":
        (scratch / "folder").rmdir()


def test_what_a_students_program_may_do(attempt, scratch):
    assert attempt("thread").status == 0
    assert attempt("write", "/dev/stdout").status == 0
    assert attempt("abort").status == -signal.SIGABRT
    assert attempt("unreadable").status == 0
    assert (scratch / "result").stat().st_mode & 0o777 == 0o600


def test_a_compiler_builds_a_program_that_runs_but_cannot_include_a_secret(scratch, secret):
    (scratch / "good.cpp").write_text('#include <iostream>\nint main() { std::cout << "hi"; }', "utf-8")
    (scratch / "bad.cpp").write_text(f'#include "{secret}"', "utf-8")
    policy = Policy(scratch=scratch, processes=True)
    assert Sandbox().run(["g++", "good.cpp", "-o", "good"], policy).status == 0
    assert Sandbox().run([scratch / "good"], Policy()).stdout == b"hi"
    refused = Sandbox().run(["g++", "bad.cpp"], policy).stderr
    assert b"Permission denied" in refused
    assert b"forty_two" not in refused


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize("target", [["env"], lambda: os.execvp("env", ["env"])], ids=["program", "function"])
def test_the_environment_is_clean(monkeypatch, scratch, enabled, target):
    monkeypatch.setenv("TOKEN", "secret")
    lines = Sandbox(enabled).run(target, Policy(scratch=scratch, env={"A": "b"})).stdout.decode().splitlines()
    assert {line.partition("=")[0] for line in lines} == {"PATH", "LC_ALL", "HOME", "TMPDIR", "A"}
    assert f"TMPDIR={scratch}" in lines


def test_a_function_imports_but_has_no_other_files_or_descriptors(secret):
    def work():
        sys.modules.pop("colorsys", None)
        import colorsys  # noqa: F401

        with pytest.raises(PermissionError):
            secret.read_text("utf-8")
        with pytest.raises(OSError, match="Bad file descriptor"):
            os.fstat(left_open.fileno())
        return 7

    with secret.open("rb") as left_open:
        assert Sandbox().run(work, Policy()).status == 7


def test_solutions_stay_hidden_inside_a_readable_installation(monkeypatch, attempt, tmp_path):
    site = tmp_path / "site-packages"
    for name in (
        "nvidia/cuda.h",
        "grader/cli.py",
        "grader/bundled/reference.cu",
        "grader/bundled/provided/a.h",
    ):
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).touch()
    (site / "alias").symlink_to(site / "grader/bundled")
    monkeypatch.setattr(paths, "_answers", lambda: (site / "grader/bundled",))
    monkeypatch.setattr(paths, "_private", paths._private.__wrapped__)
    read = (site, site / "grader/bundled/provided")
    assert attempt("read", site / "grader/bundled/reference.cu", read=read).status == errno.EACCES
    assert attempt("read", site / "nvidia/cuda.h", read=read).status == 0
    assert attempt("read", site / "grader/bundled/provided/a.h", read=read).status == 0


def test_a_function_cannot_read_the_bundled_references():
    reference = next(path for folder in paths._answers() for path in folder.rglob("*.cu"))
    assert b"PermissionError" in Sandbox().run(reference.read_bytes, Policy()).stderr


def test_a_machine_without_landlock_is_refused_unless_the_sandbox_is_off(monkeypatch):
    def absent():
        raise landlock_abi.landlock.LandlockNotAvailableError("absent")

    monkeypatch.setattr(landlock_abi.landlock, "get_abi_version", absent)
    monkeypatch.setattr(landlock_abi, "working_abi", landlock_abi.working_abi.__wrapped__)
    assert "Linux 5.13" in missing()
    with pytest.raises(MachineError, match="Landlock"):
        Sandbox().run(["true"], Policy())
    assert Sandbox(enabled=False).run(["true"], Policy()).status == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
@pytest.mark.parametrize("has_landlock", [True, False])
def test_root_drops_to_another_user(monkeypatch, secret, has_landlock):
    if not has_landlock:
        monkeypatch.setattr(landlock_abi, "working_abi", lambda: None)
    secret.chmod(0o600)
    with tempfile.TemporaryDirectory() as folder:
        policy = Policy(scratch=Path(folder), processes=True)
        done = Sandbox(user=65534).run(["sh", "-c", f"id -u > $TMPDIR/who; cat who {secret}"], policy)
    assert done.stdout == b"65534\n"
    assert b"Permission denied" in done.stderr
