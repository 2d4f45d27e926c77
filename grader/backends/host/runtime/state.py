"""What the runtime remembers during one run of a student's process."""

import struct
from collections import Counter
from typing import Any, NoReturn

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader.backends.host.channel import BadAddress, Call, Channel
from grader.backends.host.places import mark
from grader.backends.host.runtime.codes import Failed, Refused, Status
from grader.backends.host.runtime.hardware import Hardware
from grader.backends.host.runtime.memory import CLOSED, OPEN, Memory, Region
from grader.backends.host.runtime.order import Clock, Order, Stream, Work
from grader.backends.host.runtime.provenance import Provenance
from grader.backends.host.student import Stop
from grader.backends.records import Values
from grader.build.libraries import unsupported
from grader.counters import LaunchRecord
from grader.findings import Finding

MOST_FINDINGS = 200
HOST_TOPIC = "the host"
"""Starts the topic of a finding that repeating the launches alone would not show."""
FIRST_HANDLE = 0x5EED0000


class Kernel(Struct):
    module: int
    symbol: str
    dynamic_limit: int | None = None
    """What cudaFuncSetAttribute has allowed."""


class Runtime:
    def __init__(self, channel: Channel, hardware: Hardware, lucky: bool) -> None:
        self.channel, self.hardware, self.lucky = channel, hardware, lucky
        self.memory, self.order = Memory(channel, hardware), Order()
        self.call = Call("", (), ())
        self.last_error = Status.cudaSuccess
        self.milliseconds = 0.0
        """What events measure. It follows the work done, so that it is the same on every run."""
        self.modules = 0
        self.kernels: dict[int, Kernel] = {}
        self.symbols: dict[int, tuple[int, str]] = {}
        self.mirrors: list[tuple[Region, Region]] = []
        """Each `__managed__` variable: the host's side, and the device's."""
        self.registered: set[int] = set()
        self.limits: dict[int, int] = {}
        self.provenance = Provenance(self.memory)
        self.launches: list[LaunchRecord] = []
        self.counts: Counter[str] = Counter()
        self.printed = bytearray()
        self.findings: dict[object, Finding] = {}
        self.unseen_refusal: Finding | None = None
        self._handles = FIRST_HANDLE

    @property
    def here(self) -> str:
        return mark(self.call.frames)

    def report(self, finding: Finding) -> None:
        known = self.findings.get(finding.cause)
        is_new = known is None and len(self.findings) < MOST_FINDINGS
        if is_new or (finding.severity == "error" and (known is None or known.severity == "warning")):
            self.findings[finding.cause] = finding

    def note_failure(self, failed: Failed) -> None:
        """A warning, since a failed call may do no harm."""
        if failed.status != Status.cudaErrorNotReady:
            self.last_error, self.unseen_refusal = failed.status, None
        if isinstance(failed, Refused):
            self.unseen_refusal = failed.finding
            self.report(failed.finding)
        else:
            message = f"{self.call.name} failed with {failed.status.name}: {failed.why}"
            self.report(
                Finding("api-error", message, "warning", self.here, hint=failed.hint, topic=failed.topic)
            )

    def excuse_refused_launch(self) -> None:
        """The program has looked at the error, so what it does next is its own decision."""
        refusal, self.unseen_refusal = self.unseen_refusal, None
        if refusal and self.findings.get(refusal.cause) is refusal:
            self.findings[refusal.cause] = replace(refusal, severity="warning")

    def give_up(self, what: str) -> NoReturn:
        raise Stop(unsupported(what, self.here, None))

    def count(self, **amounts: int) -> None:
        self.counts.update(amounts)

    def load(self, address: int, size: int) -> Values:
        data = np.empty(size, np.uint8)
        self.memory.read_into(data, address)
        return data

    def load_name(self, address: int) -> str:
        """Page by page, since the one after the text may not exist."""
        text = b""
        while b"\0" not in text and len(text) < 1 << 16:
            text += self.load(address + len(text), 4096 - (address + len(text)) % 4096).tobytes()
        return text.partition(b"\0")[0].decode(errors="replace")

    def store(self, address: int, layout: str, *values: Any) -> None:
        if not address:
            raise Failed("the pointer for its result is null")
        try:
            self.memory.write_to_host(address, np.frombuffer(struct.pack(layout, *values), np.uint8))
        except BadAddress as error:
            message = f"{self.call.name} was told to put its result at an address that the host cannot write"
            hint = "It needs the address of a variable. Is an & missing?"
            raise Stop(Finding("crash", message, file=self.here, hint=hint)) from error

    def new_handle(self, out: int) -> int:
        self._handles += 16
        self.store(out, "Q", self._handles)
        return self._handles

    def stream(self, handle: int) -> Stream:
        if handle not in self.order.streams:
            raise Failed(
                "the stream was never created, or was destroyed", Status.cudaErrorInvalidResourceHandle
            )
        return self.order.streams[handle]

    def hide(self, work: Work, region: Region, before: Values) -> None:
        """Makes the host fault if it touches what the work has changed, until it has waited."""
        changed = before != region.bytes
        if changed.any() and not self.lucky:
            work.changes.append((region, changed))
            first, last = int(changed.argmax()), changed.size - int(changed[::-1].argmax())
            self.memory.protect(region.address + first, last - first, CLOSED)

    def wait(self, clock: Clock) -> None:
        revealed = {region for work in self.order.finish(clock) for region, _ in work.changes}
        still_hidden = {region for work in self.order.unfinished for region, _ in work.changes}
        for region in revealed - still_hidden:
            if region.freed_at is None:
                self.memory.protect(region.address, region.bytes.size, OPEN)
        self.channel.print(bytes(self.printed))
        self.printed.clear()
