"""Whatever comes down the line from a student's process, the worker gives a verdict."""

import os
import random
import socket
from pathlib import Path

import pytest

from grader.backends import wire
from grader.backends.emulator.addresses import global_address
from grader.backends.host import channel, student
from grader.backends.host.channel import Channel, Order
from grader.backends.host.runtime import CALLS, Runtime
from grader.backends.host.runtime.hardware import Hardware
from grader.backends.host.session import Session
from grader.backends.records import Execution, Job, ProgramCall
from grader.build.host import HostEntry
from grader.build.host.records import read_manifest
from tests.host.rig import TWICE_ARGS, twice_call

EVENTS = ["graderEntered", "graderReturned", "graderSignal", "graderExit", "graderReady"]
NUMBERS = [0, 0, 1, 1, 1, 2, 2, 3, 4, 8, 11, 64, 4096, 0x5EED0010, 0x5EED0020, 0x500000, 0x500000]
EXTREMES = [2**31, 2**32 - 1, 2**40, 2**63, 2**64 - 1]
KERNEL = b"_Z9double_itPKfPfi\0"


class Babbler:
    """Plays the student's end: well-formed messages, with anything in them."""

    def __init__(self, seed):
        self.random, self.left, self.reply, self.window = random.Random(seed), 60, None, None
        opening = [("__cudaRegisterFatBinary", []), ("__cudaRegisterFunction", [1, 0x500000, 0x600000])]
        self.script = [*opening, *[("cudaMalloc", [0x500000, 64]), ("cudaMallocManaged", [0x500000, 64])]]

    def word(self):
        near = global_address(self.random.randrange(4)) + self.random.choice([0, 0, 0, 4, 64, -4])
        return self.random.choices(
            [self.random.choice(NUMBERS), near, self.random.choice(EXTREMES)], [14, 5, 1]
        )[0]

    def send(self, data, _):
        order, address, *_ = channel.COMMAND.unpack(data)
        if order == Order.READ:
            words = b"".join(self.word().to_bytes(8, "little") for _ in range(8))
            text = KERNEL if address == 0x600000 else words
            self.window[: len(text)] = list(text)
        if order not in (Order.RETURN, Order.QUIT):
            honest = (address or 1 << 46) if order == Order.MAP else 1
            self.reply = "", [honest if self.random.random() < 0.99 else self.word()]

    def recv(self, _):
        self.left -= self.reply is None
        if self.left < 0:
            return b""
        name = self.random.choice([*CALLS, *EVENTS, *["cudaLaunchKernel", "cudaMemcpy2D"] * 4])
        anything = name, [self.word() for _ in range(channel.CALL_WORDS)]
        (name, words), self.reply = self.reply or (self.script.pop(0) if self.script else anything), None
        return channel.MESSAGE.pack(
            name.encode(), *words, *[0] * (channel.CALL_WORDS + channel.FRAMES - len(words))
        )


def serve(build, line, call):
    job = Job(build, call, 10_000, 10)
    with (
        os.fdopen(channel.new_arena(1 << 28), "rb") as arena,
        Hardware([Path(build.ptx[0]).read_text("utf-8")], job, False) as hardware,
    ):
        end = Channel(line, arena.fileno())
        if isinstance(line, Babbler):
            line.window = end.window
        return Session(Runtime(end, hardware, False), job, read_manifest(build.program), False).run()


@pytest.fixture(scope="module")
def build(rig):
    return rig.build("twice.cu", HostEntry("twice", TWICE_ARGS, watch=True))


def test_any_calls_with_any_arguments_end_in_a_verdict(build):
    kinds = set()
    for seed in range(400):
        babbler = Babbler(seed)
        if seed % 2:
            babbler.script.append(("graderReady", []))
        execution = serve(build, babbler, twice_call(0, 4) if seed % 2 else ProgramCall())
        assert execution.finished or execution.findings
        kinds |= {found.kind for found in execution.findings}
        ours, theirs = socket.socketpair()
        with ours, theirs:
            wire.send(ours, execution)
            assert wire.receive(theirs, Execution).findings == execution.findings
    assert kinds >= {"api-error", "crash", "launch-error", "leak"}


@pytest.mark.parametrize(
    "message", [b"x", b"x" * 5000, b"\xff" * channel.MESSAGE.size, bytes(channel.MESSAGE.size)]
)
def test_a_malformed_message_is_refused(build, message):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs:
        theirs.send(message)
        assert serve(build, ours, ProgramCall()).findings == (student.GARBLED,)


def test_a_program_that_closes_its_line_and_sleeps_times_out(rig):
    code = "#include <unistd.h>\nint main() { for (int fd = 3; fd < 999; fd++) close(fd); pause(); }"
    execution = rig.run(rig.build({"a.cpp": code}), ProgramCall(), seconds=0.1)
    assert [found.kind for found in execution.findings] == ["timeout"]


@pytest.mark.parametrize("body", ["pause();", "signal(SIGPROF, SIG_IGN); for (volatile int go = 1; go;) {}"])
def test_a_program_that_evades_its_own_timer_times_out(rig, body):
    code = f"#include <signal.h>\n#include <unistd.h>\nint main() {{ {body} }}"
    execution = rig.run(rig.build({"a.cpp": code}), ProgramCall(), seconds=0.01)
    assert [found.kind for found in execution.findings] == ["timeout"]
