"""Landlock and seccomp: planned in the grader, where the work is cached, and applied in the child."""

import os
import stat
from functools import cache

import py_landlock as landlock
from msgspec import Struct
from py_landlock import AccessFs as Fs
from py_landlock.abi import MIN_SCOPE_ABI, get_supported_fs

from grader.errors import MachineError
from grader.sandbox import landlock_abi, linux, paths, syscalls
from grader.sandbox.records import Launch

READ = Fs.READ_FILE | Fs.READ_DIR | Fs.EXECUTE
WRITE = Fs.WRITE_FILE | Fs.TRUNCATE
# Not executable: running a copy of itself that it may not read would hide a program's files from the warden.
FILES = Fs.READ_FILE | Fs.READ_DIR | WRITE | Fs.MAKE_REG | Fs.REMOVE_FILE
RIGHTS: dict[paths.Access, int] = {
    "list": Fs.READ_DIR,
    "read": READ,
    "device": Fs.READ_FILE | Fs.READ_DIR | WRITE | Fs.IOCTL_DEV,
    "files": FILES,
    "folders": FILES | Fs.EXECUTE | Fs.MAKE_DIR | Fs.REMOVE_DIR | Fs.REFER,
}
RIGHTS_OF_A_FILE = Fs.READ_FILE | Fs.EXECUTE | WRITE | Fs.IOCTL_DEV


class Confinement(Struct, frozen=True):
    rules: list[paths.Rule] | None = None
    syscall_filter: bytes | None = None
    gpu: bool = False

    def restrict_files(self) -> None:
        if self.rules is None:
            return
        abi = landlock_abi.working_abi()
        assert abi
        known, ruleset = int(get_supported_fs(abi)), landlock_abi.new_ruleset(abi)
        for path, access in self.rules:
            _grant(ruleset, path, int(RIGHTS[access]) & known)
        if self.gpu:
            # The driver reads its process's maps and names its threads. The rest of /proc stays closed.
            for path, rights in (("/proc/self", READ), ("/proc/self/task", WRITE)):
                # procfs forgets a folder that nobody holds open, and the rule would go with it.
                os.set_inheritable(os.open(path, linux.O_PATH), True)
                _grant(ruleset, path, rights & known)
        landlock.restrict_self(ruleset, None)
        os.close(ruleset)

    def restrict_calls(self) -> None:
        if self.syscall_filter is not None:
            linux.drop_capabilities()
            linux.load_filter(syscalls.for_process(self.syscall_filter, os.getpid()))


def plan(launch: Launch) -> Confinement:
    """A separate user is a barrier in itself, so with one, whatever else the machine offers will do."""
    if launch.user is None and (reason := missing()):
        raise MachineError(f"Student code cannot be confined: {reason}")
    policy = launch.policy
    abi = landlock_abi.working_abi()
    scoped = abi is not None and abi >= MIN_SCOPE_ABI
    return Confinement(
        paths.rules(launch) if abi else None,
        None if _seccomp_missing() else syscalls.compile_filter(policy.processes, policy.gpu, scoped),
        policy.gpu,
    )


def missing() -> str | None:
    """Why this machine cannot confine student code, and the fix. None if it can."""
    return landlock_abi.missing() or _seccomp_missing()


@cache
def _seccomp_missing() -> str | None:
    try:
        import pyseccomp
    except (RuntimeError, OSError):
        return (
            "libseccomp is not installed. Install it: `apt install libseccomp2` or `dnf install libseccomp`."
        )
    if pyseccomp.get_api() < 3:
        return "this kernel does not offer seccomp filters. It needs to be built with CONFIG_SECCOMP_FILTER."
    return None


def _grant(ruleset: landlock.RulesetFd, path: str, rights: int) -> None:
    try:
        fd = os.open(path, linux.O_PATH)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return  # nothing there that could be read
    if not stat.S_ISDIR(os.fstat(fd).st_mode):
        rights &= int(RIGHTS_OF_A_FILE)
    if rights:
        landlock.add_rule(ruleset, landlock.PathBeneathAttr(rights, fd))
    os.close(fd)
