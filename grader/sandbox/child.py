"""What the forked child does to itself before it becomes the target."""

import fcntl
import os
import select
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from grader.sandbox import linux, rlimits
from grader.sandbox.confine import Confinement
from grader.sandbox.records import Launch, Policy

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
GPU_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "LD_LIBRARY_PATH")
SIGNALS_TO_RESET = (
    *(signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGALRM),
    *(signal.SIGCHLD, signal.SIGPIPE, signal.SIGXFSZ),
)


def become(
    launch: Launch, confinement: Confinement, streams: list[int], lifeline: int, failure: int
) -> NoReturn:
    """Why the target could not be started goes to `failure`, which closes before the target runs."""
    status = 1
    try:
        try:
            _prepare(launch, confinement, streams, lifeline, failure)
            if not callable(launch.target):
                os.execvpe(launch.target[0], tuple(launch.target), _environment(launch.policy))
        except Exception as error:  # noqa: BLE001 (reported to the grader, which raises it)
            os.write(failure, f"{type(error).__name__}: {error}".encode(errors="replace"))
        else:
            os.close(failure)
            status = _call(launch.target, launch.policy)
    finally:
        os._exit(status)


def _prepare(
    launch: Launch, confinement: Confinement, streams: list[int], lifeline: int, failure: int
) -> None:
    os.setpgid(0, 0)
    signal.set_wakeup_fd(-1)
    for number in SIGNALS_TO_RESET:
        signal.signal(number, signal.SIG_DFL)
    for standard, fd in enumerate(streams):
        os.dup2(fd, standard)
    linux.close_all_but(0, 1, 2, lifeline, failure, *launch.keep_fds)
    for fd in (lifeline, *launch.keep_fds):
        os.set_inheritable(fd, True)
    _die_with_warden(lifeline)
    with suppress(OSError):  # if the machine runs out of memory, this goes before the grader does
        Path("/proc/self/oom_score_adj").write_bytes(b"1000")
    linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
    confinement.restrict_files()
    if launch.policy.scratch or not launch.passthrough:
        os.chdir(launch.policy.scratch or "/")
    rlimits.apply(launch)
    if launch.user is not None:
        os.setgroups([])
        os.setgid(launch.user)
        os.setuid(launch.user)
    linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)  # last, since a change of user clears it
    confinement.restrict_calls()


def _die_with_warden(lifeline: int) -> None:
    """Has the kernel kill the whole group when the warden's end of the pipe closes."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, linux.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, linux.O_ASYNC)
    if select.select([lifeline], [], [], 0)[0]:
        os._exit(1)  # it has closed already


def _environment(policy: Policy) -> dict[str, str]:
    env = {"PATH": SYSTEM_PATH, "LC_ALL": "C"}
    if policy.scratch:
        env["HOME"] = env["TMPDIR"] = str(policy.scratch)
    if policy.gpu:
        env["CUDA_CACHE_DISABLE"] = "1"
        env |= {name: os.environ[name] for name in GPU_VARIABLES if name in os.environ}
    return env | policy.env


def _call(function: Callable[[], object], policy: Policy) -> int:
    env = _environment(policy)
    os.environ.clear()
    linux.clear_environment()
    os.environ.update(env)
    tempfile.tempdir = None
    # Held, because releasing them would flush the grader's unwritten text into this process's output.
    _inherited = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = (open(fd, "w", 1, "utf-8", "replace", closefd=False) for fd in (1, 2))  # noqa: SIM115
    try:
        result = function()
    except SystemExit as stop:
        result = stop.code
    except BaseException:  # noqa: BLE001 (this is the top of the process)
        traceback.print_exc()
        result = 1
    sys.stdout.flush()
    sys.stderr.flush()
    return result if isinstance(result, int) else 0
