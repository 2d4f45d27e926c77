"""The system calls that confined code may make. All others fail, those of future kernels too.

Left out on purpose: sockets, ptrace and its relatives, changes to a file's mode, owner, times or attributes
(Landlock does not see those), links and pipes in the file system, locks, System V IPC, namespaces, io_uring,
and leaving the process group.
"""

import errno
import fcntl
import os
import socket
import sys
import termios
from collections.abc import Iterator
from functools import cache

from grader.sandbox import linux

EQUALS = 0xFFFFFFFF
"""The mask for an `int` argument, whose upper half the kernel ignores."""
Condition = tuple[int, int, int]
"""An argument's position, a mask, and the value that it must have under that mask."""

# Stands for the process's own id, so that the filter is compiled once and not in each child.
OWN_PID = 0x7EADBEE5

ALWAYS = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek sendfile copy_file_range
    close close_range dup dup2 dup3 pipe pipe2 creat ftruncate fsync fdatasync fadvise64 readahead
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents getdents64 getcwd chdir fchdir umask mkdir mkdirat rmdir unlink unlinkat rename
    renameat renameat2
    brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 munlock memfd_create membarrier
    get_mempolicy set_mempolicy mbind
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd eventfd2
    futex futex_waitv set_robust_list set_tid_address rseq arch_prctl restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack pause
    alarm getitimer setitimer timer_create timer_settime timer_gettime timer_delete
    timerfd_create timerfd_settime timerfd_gettime
    time times gettimeofday clock_gettime clock_getres clock_nanosleep nanosleep
    getpid getppid gettid getpgrp getuid geteuid getgid getegid getresuid getresgid getgroups
    getrlimit setrlimit getrusage getpriority getcpu getrandom sysinfo uname
    sched_yield sched_getaffinity sched_getparam sched_getscheduler
    sched_get_priority_max sched_get_priority_min
    sendto sendmsg recvfrom recvmsg shutdown getsockname getpeername getsockopt setsockopt
    execve wait4 waitid exit exit_group
"""
# These fail with "not permitted". The rest fail with "not implemented", on which libraries fall back.
REFUSED = "connect accept accept4 ptrace chmod fchmod fchmodat chown fchown fchownat setsid setpgid"
SIGNALS = "kill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"

CLONE_THREAD = 0x00010000
CLONE_ESCAPES = 0x7E028000  # CLONE_PARENT and every CLONE_NEW*
PR_SET_NAME, PR_GET_NAME, PR_CAPBSET_READ = 15, 16, 23
FCNTLS = (
    *(fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL),
    *(linux.F_GETPIPE_SZ, linux.F_SETPIPE_SZ, linux.F_ADD_SEALS, linux.F_GET_SEALS),
)
IOCTLS = (
    termios.TCGETS,
    termios.TIOCGWINSZ,
    termios.FIONREAD,
    termios.FIONBIO,
    termios.FIOCLEX,
    termios.FIONCLEX,
)
GPU_IOCTL_TYPES = (ord("F"), 0, ord("G"))  # nvidia, nvidia-uvm, and WSL's dxg


def for_process(program: bytes, pid: int) -> bytes:
    return program.replace(OWN_PID.to_bytes(4, sys.byteorder), pid.to_bytes(4, sys.byteorder))


@cache
def compile_filter(processes: bool, gpu: bool, signals_scoped: bool) -> bytes:
    """A BPF program, to be completed by `for_process`."""
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))
    rules.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)

    def add(action: int, name: str, conditions: list[Condition]) -> None:
        number = seccomp.resolve_syscall(seccomp.Arch.NATIVE, name)
        if number >= 0:  # otherwise this processor or this libseccomp has no such call
            rules.add_rule(
                action, number, *(seccomp.Arg(i, seccomp.MASKED_EQ, *test) for i, *test in conditions)
            )

    for name in REFUSED.split():
        add(seccomp.ERRNO(errno.EPERM), name, [])
    for name, conditions in (*_files(), *_processes(processes, signals_scoped), *(_gpu() if gpu else ())):
        add(seccomp.ALLOW, name, conditions)
    with os.fdopen(linux.memfd_create("filter"), "w+b") as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def _files() -> Iterator[tuple[str, list[Condition]]]:
    yield from ((name, []) for name in ALWAYS.split())
    yield from (("fcntl", [(1, EQUALS, command)]) for command in FCNTLS)
    yield from (("ioctl", [(1, EQUALS, request)]) for request in IOCTLS)
    # Before Linux 6.2, Landlock lets O_RDONLY | O_TRUNC empty a file that may only be read.
    for name, flags in (("open", 1), ("openat", 2)):
        yield name, [(flags, os.O_TRUNC, 0)]
        yield from ((name, [(flags, os.O_ACCMODE, mode)]) for mode in (os.O_WRONLY, os.O_RDWR))
    yield from _connected_sockets("socketpair")


def _processes(processes: bool, signals_scoped: bool) -> Iterator[tuple[str, list[Condition]]]:
    if processes:
        yield from (("fork", []), ("vfork", []), ("clone", [(0, CLONE_ESCAPES, 0)]))
    else:
        yield "clone", [(0, CLONE_ESCAPES | CLONE_THREAD, CLONE_THREAD)]
    for name in SIGNALS.split():
        yield name, [] if processes and signals_scoped else [(0, EQUALS, OWN_PID)]
    for name in ("prlimit64", "sched_setaffinity"):
        yield from ((name, [(0, EQUALS, pid)]) for pid in (0, OWN_PID))
    yield from (("prctl", [(0, EQUALS, option)]) for option in (PR_SET_NAME, PR_GET_NAME, PR_CAPBSET_READ))


def _gpu() -> Iterator[tuple[str, list[Condition]]]:
    yield from (("ioctl", [(1, 0xFF00, kind << 8)]) for kind in GPU_IOCTL_TYPES)
    # The driver listens on a socket of its own. Without connect and accept, it leads nowhere.
    yield from _connected_sockets("socket")
    yield from (("bind", []), ("listen", []))


def _connected_sockets(name: str) -> Iterator[tuple[str, list[Condition]]]:
    """Not datagram sockets, which can send to any address without connecting."""
    for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
        yield name, [(0, EQUALS, socket.AF_UNIX), (1, 0xF, kind)]
