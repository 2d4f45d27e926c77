"""A student's process: starting it, and saying how it ended."""

import mmap
import os
import re
import shutil
import signal
import socket
import tempfile
from pathlib import Path
from typing import Self, cast

from msgspec.structs import replace

from grader.backends.arguments import PRINTED_BYTES
from grader.backends.host.channel import Call, new_arena
from grader.backends.host.places import mark
from grader.backends.records import Argument, Array, Execution, FunctionCall, Job, ProgramCall
from grader.build.host.records import read_manifest
from grader.errors import MachineError
from grader.findings import Finding
from grader.sandbox import Finished, Policy, Sandbox

BASE_MEMORY_BYTES = 2 << 30
CHATTER_BYTES = 16 << 20
"""Room for printing that nobody asked for, such as debugging output."""
GARBLED = Finding(
    "crash",
    "host code damaged the CUDA runtime inside its own process",
    hint="Does it write through a wild pointer, or use a file descriptor that it did not open?",
)
VANISHED = Finding("crash", "the process ended")
"""Stands for whatever the process's end turns out to say."""
GRACE_SECONDS = 5
_CANNOT_LOAD = re.compile("not found|error while loading shared libraries")
LOADER_STATUSES = (1, 127)
"""What a process ends with when a library that it needs is too old, or missing."""

_SIGNALS = {
    signal.SIGSEGV: ("used an invalid address", "Is a pointer unset or freed, or an index out of range?"),
    signal.SIGBUS: ("used an invalid address", "Is a pointer unset or freed, or an index out of range?"),
    signal.SIGFPE: ("divided an integer by zero", "Can a size or a count be zero here?"),
    signal.SIGABRT: ("aborted", "Look for a failed assert, an uncaught exception, or a bad free or delete."),
    signal.SIGILL: ("ran off the end of its code", "Does every function that returns a value have a return?"),
}
STACK_SLACK_BYTES = 1 << 20


class Stop(Exception):
    """The student's code cannot go on."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class Student:
    """Starts at once. Leaving a `with` block ends the process and removes its folder."""

    def __init__(
        self,
        sandbox: Sandbox,
        program: str,
        call: ProgramCall,
        policy: Policy,
        arena_bytes: int,
        passthrough: bool = False,
    ) -> None:
        """Without a scratch folder in `policy`, it gets an empty one."""
        self.arena = new_arena(arena_bytes)
        self._own_folder = None if policy.scratch else tempfile.TemporaryDirectory(prefix="grader-run-")
        self._folder = policy.scratch or Path(self._own_folder.name if self._own_folder else "")
        policy = replace(policy, read=(*policy.read, *map(Path, read_manifest(program).libraries)))
        self._sandbox, self._call, self._policy = sandbox, call, policy
        for name, source in call.files.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, self._folder / name)
        if sandbox.user is not None:  # That user cannot enter the build cache.
            program = shutil.copy(program, str(self._folder / ".program"))
        self._program, self._passthrough = program, passthrough
        self.line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            env = policy.env | {"GRADER_CHANNEL": f"{theirs.fileno()},{self.arena}"}
            self.process = sandbox.start(
                [program, *call.argv],
                replace(policy, scratch=self._folder, env=env),
                stdin=Path(call.stdin) if call.stdin else None,
                keep_fds=[theirs.fileno(), self.arena],
                passthrough=passthrough,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.process.__exit__()
        self.line.close()
        os.close(self.arena)
        if self._own_folder:
            self._own_folder.cleanup()

    def finish(self, seconds: float = GRACE_SECONDS) -> Finished:
        """Waits for a process that is about to end. One that does not has run out of time."""
        never, other_end = os.pipe()
        try:
            self.process.wait_readable(never, seconds)
        finally:
            os.close(never)
            os.close(other_end)
        return self.process.wait()

    def conclude(self, job: Job, seen: Execution, ending: Finished) -> Execution:
        """Adds what only the process's end can tell to what was `seen` of it over the line."""
        if ending.status in LOADER_STATUSES and (self._passthrough or b".so" in ending.stderr):
            self._demand_loadable()
        is_program = isinstance(job.call, ProgramCall)
        findings = [found for found in seen.findings if found != VANISHED]
        explained = not seen.finished and VANISHED not in seen.findings
        if ending.stopped and not explained:
            findings.append(self._limit(ending.stopped, job))
        elif not explained and ending.status < 0:
            findings.append(crash(-ending.status))
        elif not explained and not seen.finished:
            findings.append(exited(ending.status))
        said = ending.stderr[-PRINTED_BYTES:].decode(errors="replace").strip()
        finished = seen.finished and not ending.stopped and ending.status >= 0
        kept = None if is_program else PRINTED_BYTES
        return replace(
            seen,
            finished=finished,
            findings=tuple(replace(one, detail=said) if one.kind == "crash" else one for one in findings),
            outputs=seen.outputs if finished else {},
            stdout=ending.stdout[: kept if finished else PRINTED_BYTES],
            stderr=ending.stderr[:kept],
            exit_status=ending.status,
            files=self._collect() if finished else {},
        )

    def _demand_loadable(self) -> None:
        """Asks the loader alone, which runs none of the student's code, so no student can feign this."""
        asking = Policy(read=self._policy.read, gpu=self._policy.gpu, env={"LD_TRACE_LOADED_OBJECTS": "1"})
        listed = self._sandbox.run([self._program], asking)
        lines = (listed.stderr + listed.stdout).decode(errors="replace").splitlines()
        if lacking := next((line for line in lines if _CANNOT_LOAD.search(line)), None):
            what = lacking.replace(self._program, "the program").strip()
            raise MachineError(
                f"host code cannot start on this machine: {what}\n"
                "Fix: put the system's own g++ first on PATH, and run `grader doctor`"
            )

    def _collect(self) -> dict[str, bytes]:
        paths = {name: self._folder / name for name in self._call.collect}
        return {name: _contents(path) for name, path in paths.items() if _is_plain_file(path)}

    def _limit(self, stopped: str, job: Job) -> Finding:
        if stopped == "time":
            return timeout(job.seconds)
        what = {
            "memory": f"used more than {self._policy.memory_bytes >> 20} MiB of memory",
            "output": f"printed more than {self._policy.output_bytes >> 20} MiB",
            "file": f"wrote more than {self._policy.file_bytes >> 20} MiB to files",
        }[stopped]
        return Finding(
            "limit", f"host code {what}, and was stopped", hint="Does a loop never end?", topic=stopped
        )


def policy_for(job: Job, memory_bytes: int, env: dict[str, str]) -> Policy:
    call = program_call(job)
    return Policy(
        seconds=job.seconds,
        memory_bytes=memory_bytes,
        output_bytes=call.output_bytes + CHATTER_BYTES,
        file_bytes=call.output_bytes * max(1, len(call.collect)) + CHATTER_BYTES,
        env={"GRADER_REPEATABLE": "1", **env},
    )


def program_call(job: Job) -> ProgramCall:
    """The driver of a function is a program too, with nothing to read."""
    return job.call if isinstance(job.call, ProgramCall) else ProgramCall(output_bytes=0)


def passed(call: FunctionCall) -> tuple[Argument, ...]:
    return tuple(arg for arg in call.arguments if not (isinstance(arg, Array) and arg.role == "result"))


def input_bytes(call: ProgramCall) -> int:
    return sum(Path(path).stat().st_size for path in filter(None, (call.stdin, *call.files.values())))


def timeout(seconds: float) -> Finding:
    hint = "Does every loop end? Does the code wait for input that never comes?"
    return Finding("timeout", f"the code was still running after {seconds:.3g} s", hint=hint)


def crash(number: int, call: Call | None = None) -> Finding:
    name = signal.strsignal(number) if number in signal.valid_signals() else f"signal {number}"
    what, hint = _SIGNALS.get(number, ("was ended by a signal", ""))  # type: ignore[call-overload]
    if call and number == signal.SIGSEGV and call.words[1] < 4096:
        what, hint = "used a null pointer", "Did an allocation fail, or is a pointer used before it is set?"
    elif call and number == signal.SIGSEGV and _near_stack(call.words[1], call.words[2]):
        what, hint = "overflowed its stack", "Is there a large local array, or a recursion that never ends?"
    return Finding("crash", f"host code {what} ({name})", file=mark(call.frames) if call else None, hint=hint)


def exited(status: int, call: Call | None = None) -> Finding:
    return Finding(
        "crash",
        f"the function did not return: it ended the program, with status {status}",
        file=mark(call.frames) if call else None,
        hint="If this is an error check, what was the error?",
    )


def _near_stack(address: int, stack_top: int) -> bool:
    """Libraries begin at least 128 MiB below the stack."""
    return STACK_SLACK_BYTES < stack_top - address < 128 << 20


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _contents(path: Path) -> bytes:
    """A large file is mapped, which is as good for slicing and searching, and outlives its folder."""
    if path.stat().st_size <= CHATTER_BYTES:
        return path.read_bytes()
    with path.open("rb") as file:
        return cast(bytes, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
