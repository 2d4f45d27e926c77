"""How much of Landlock this kernel has. It is tried, since RHEL 9's claims more than it has."""

import os
from contextlib import suppress
from functools import cache

import py_landlock as landlock
from py_landlock.abi import MAX_KNOWN_ABI, ABIVersion, get_supported_fs, get_supported_scope

from grader.sandbox import linux


def new_ruleset(abi: ABIVersion) -> landlock.RulesetFd:
    """It forbids all that this version can forbid of files and signals."""
    return landlock.create_ruleset(landlock.RulesetAttr(get_supported_fs(abi), 0, get_supported_scope(abi)))


@cache
def working_abi() -> ABIVersion | None:
    """The newest version under which a process was seen to be shut out of the file system."""
    answer, to_grader = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(to_grader, bytes([_confine_self()]))
        finally:
            os._exit(0)
    os.close(to_grader)
    said = os.read(answer, 1)
    os.close(answer)
    with suppress(ChildProcessError):
        os.waitpid(child, 0)
    return ABIVersion(said[0]) if any(said) else None


def missing() -> str | None:
    if working_abi():
        return None
    try:
        landlock.get_abi_version()
    except landlock.LandlockDisabledError:
        return "Landlock is switched off. Add `landlock` to the kernel's `lsm=` boot option."
    except (landlock.LandlockError, OSError):
        return (
            "this system does not offer Landlock. It needs Linux 5.13 or later (on WSL: `wsl --update`) and, "
            "in a container, a runtime that passes it on, such as Docker 23 or later."
        )
    return (
        "this system reports Landlock, but a process that turned it on was not confined. "
        "In a container, allow the system calls landlock_create_ruleset and landlock_restrict_self."
    )


def _confine_self() -> int:
    linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
    for abi in range(min(landlock.get_abi_version(), MAX_KNOWN_ABI), 0, -1):
        with suppress(landlock.LandlockError, OSError):
            landlock.restrict_self(new_ruleset(ABIVersion(abi)), None)
            try:
                os.open(os.devnull, os.O_RDONLY)
            except PermissionError:
                return abi
    return 0
