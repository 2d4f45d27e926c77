"""The system calls and constants of Linux that Python lacks, or that only some builds of Python have.

What `os` and `fcntl` offer depends on the headers that Python was built with, and conda-forge's are old.
The numbers are the same on x86-64 and Arm.
"""

import ctypes
import os
import struct
from itertools import pairwise

O_ASYNC, O_PATH = 0o20000, 0o10000000
F_SETSIG = 10
F_SETPIPE_SZ, F_GETPIPE_SZ, F_ADD_SEALS, F_GET_SEALS = 1031, 1032, 1033, 1034
F_SEAL_SEAL, F_SEAL_SHRINK, F_SEAL_GROW = 1, 2, 4
MFD_CLOEXEC, MFD_ALLOW_SEALING = 1, 2
MADV_HUGEPAGE = 14
MOST_CORES = 8192
PR_SET_PDEATHSIG = 1
PR_SET_SECCOMP = 22
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
SECCOMP_MODE_FILTER = 2
CAPABILITY_VERSION = 0x20080522
CAP_DAC_OVERRIDE = 1 << 1
SYS_CLOSE_RANGE = 436
MACHINE_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")

_libc = ctypes.CDLL(None, use_errno=True)
_prctl, _capset = _libc.prctl, _libc.capset
_prctl.argtypes = (ctypes.c_int, *[ctypes.c_ulong] * 4)


def prctl(option: int, first: int, second: int = 0) -> None:
    _check(_prctl(option, first, second, 0, 0))


def memfd_create(name: str) -> int:
    """A file in memory, which can be sealed."""
    return _check(_libc.memfd_create(name.encode(), MFD_CLOEXEC | MFD_ALLOW_SEALING))


def allowed_cores() -> int:
    mask = ctypes.create_string_buffer(MOST_CORES // 8)
    _check(_libc.sched_getaffinity(0, ctypes.c_size_t(len(mask)), mask))
    return int.from_bytes(mask.raw).bit_count()


def load_filter(program: bytes) -> None:
    code = ctypes.create_string_buffer(program)
    header = ctypes.create_string_buffer(struct.pack("HP", len(program) // 8, ctypes.addressof(code)))
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(header))


def drop_capabilities() -> None:
    """Root keeps only its way past file modes, for a toolkit in a user's folder. Landlock still binds."""
    header = ctypes.create_string_buffer(struct.pack("Ii", CAPABILITY_VERSION, 0))
    sets = (ctypes.c_uint32 * 6)()
    _check(_libc.capget(header, sets))
    kept = sets[0] & CAP_DAC_OVERRIDE
    _check(_capset(header, (ctypes.c_uint32 * 6)(kept, kept)))


def clear_environment() -> None:
    """`os.environ` does not know of what C libraries have set."""
    _libc.clearenv()


def close_all_but(*kept: int) -> None:
    for low, high in pairwise([-1, *sorted(set(kept)), os.sysconf("SC_OPEN_MAX")]):
        # conda-forge's Python would close each number in turn, up to a limit that can be a billion.
        if low + 1 < high and _libc.syscall(*map(ctypes.c_long, (SYS_CLOSE_RANGE, low + 1, high - 1, 0))):
            os.closerange(low + 1, high)


def _check(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
