"""In the emulator's worker: answers one student process from its start to its end."""

import signal
from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from grader.backends.arguments import missing_constant, modified_input, overrun, pack, starting_values
from grader.backends.host import student
from grader.backends.host.channel import BadAddress, Call, Ended, Garbled
from grader.backends.host.places import Frames, mark
from grader.backends.host.runtime import Runtime, allocations, copies, dispatch
from grader.backends.host.runtime.launches import KernelStopped
from grader.backends.host.runtime.memory import OPEN, Region
from grader.backends.host.runtime.state import HOST_TOPIC
from grader.backends.host.student import Stop
from grader.backends.host.watch import Watch
from grader.backends.records import Array, Execution, FunctionCall, Job, Values, arrays_of, poison
from grader.backends.wire import raw
from grader.build.host.records import Manifest
from grader.build.libraries import unsupported
from grader.build.signature import demangle
from grader.counters import HostCounts
from grader.findings import LONG_RUN, Finding, Site

CALL_SECONDS, LAUNCH_SECONDS = 1e-4, 1e-3
"""What the runtime's calls are charged, so that a loop of them ends after the same number on any machine."""
MOST_WATCHED_BYTES = 256 << 20


class Session:
    def __init__(self, runtime: Runtime, job: Job, manifest: Manifest, unjudged: bool) -> None:
        """Code is `unjudged` when nobody knows its right output."""
        self._runtime, self._job, self._unjudged = runtime, job, unjudged
        self._channel = runtime.channel
        self._watch = Watch(manifest, runtime.memory.read_into, MOST_WATCHED_BYTES)
        self._calls = 0

    def run(self) -> Execution:
        runtime, call, outputs = self._runtime, self._job.call, None
        try:
            outputs = self._call(call) if isinstance(call, FunctionCall) else self._follow()
        except Stop as stop:
            runtime.report(stop.finding)
        except KernelStopped as stopped:
            self._place_time_out(stopped)
        except Garbled:
            runtime.report(student.GARBLED)
        except BadAddress:
            message = f"{runtime.call.name} was given an address that the host cannot read"
            runtime.report(Finding("crash", message, file=runtime.here))
        except Ended:
            runtime.report(student.VANISHED)
        if outputs is None:
            with suppress(Ended, Garbled, Stop):
                self._channel.print(bytes(runtime.printed))
        self._channel.quit()
        return Execution(
            outputs is not None,
            tuple(self._findings(outputs)),
            outputs or {},
            self._watch.scalars,
            launches=runtime.provenance.renamed_uses(runtime.launches),
            host=HostCounts(**runtime.counts),
        )

    def _follow(self) -> dict[str, Values]:
        runtime = self._runtime
        with suppress(Ended):
            while True:
                call = self._serve_until("graderEntered", "graderReturned")
                if call.name == "graderEntered":
                    self._entered(call.words[0])
                else:
                    self._count_unfinished()
                    self._watch.returned(*call.words[:2])
                self._channel.answer()
        if runtime.printed:
            message = "what this launch printed is lost, because the program ended without waiting for it"
            frames = runtime.order.unfinished[-1].frames if runtime.order.unfinished else ()
            runtime.report(Finding("api-error", message, "warning", mark(frames), topic="printf"))
        allocations.report_leaks(runtime)
        return self._watch.outputs

    def _entered(self, block: int) -> None:
        memory = self._runtime.memory
        self._runtime.provenance.arguments = self._watch.arrays(block)
        for array, address in self._runtime.provenance.arguments:
            if (region := memory.live.get(address)) is not None:
                memory.identify(region, array)

    def _call(self, call: FunctionCall) -> dict[str, Values]:
        runtime = self._runtime
        self._serve_until("graderReady")
        arrays = arrays_of(call.arguments)
        placed = [(array, self._place(array)) for array in arrays if array.role != "result"]
        runtime.provenance.arguments = [(array, region.address) for array, region in placed]
        self._channel.put(
            pack(student.passed(call), {array.name: region.address for array, region in placed})
        )
        self._channel.answer(1)
        returned = self._serve_until("graderReturned")

        self._count_unfinished()
        runtime.wait(runtime.order.everything())
        allocations.report_leaks(runtime)
        results = (array for array in arrays if array.role == "result")
        outputs: dict[str, Values] = {
            it.name: runtime.load(returned.words[1], it.nbytes).view(it.dtype).reshape(()) for it in results
        }
        for array, region in placed:
            if region.freed_at is not None:
                message = f"{array.name} belongs to the caller, but was freed here"
                raise Stop(Finding("api-error", message, file=mark(region.freed_at), topic=array.name))
            after = region.bytes[: array.nbytes].view(array.dtype).reshape(array.shape).copy()
            if array.role != "input":
                outputs[array.name] = after
            elif change := modified_input(array, after):
                runtime.report(change)
            if (
                region.margin is not None
                and not runtime.lucky
                and (written := np.flatnonzero(region.margin)).size
            ):
                runtime.report(
                    overrun(array, int(written[-1] - region.margin.size) // after.itemsize, "the code wrote")
                )
        return outputs

    def _place(self, array: Array) -> Region:
        runtime, size = self._runtime, array.nbytes
        if size > allocations.EMULATED_BYTES or not runtime.memory.arena_has_room(2 * size):
            runtime.give_up(f"an array of more than {allocations.EMULATED_BYTES >> 20} MiB")
        if array.memory == "host":
            region = runtime.memory.host_array(array, size, runtime.lucky)
        elif array.memory == "constant":
            region = self._constant(array)
        else:
            region = runtime.memory.allocate(array.memory, size, (), array.name)
        runtime.memory.identify(region, array)
        region.bytes[:size].view(array.dtype).reshape(array.shape)[...] = starting_values(array)
        if region.allocation and array.start is not None:
            region.allocation.mark_set(0, size)
        return region

    def _constant(self, array: Array) -> Region:
        for module, symbol in self._runtime.symbols.values():
            if demangle(symbol).rpartition("::")[2] == array.name:
                region = copies.variable(self._runtime, module, symbol)
                if region and region.bytes.size >= array.nbytes:
                    return region
        raise Stop(missing_constant(array))

    def _count_unfinished(self) -> None:
        launches = sum(work.kernel is not None for work in self._runtime.order.unfinished)
        self._runtime.counts["unfinished_launches"] = launches

    def _serve_until(self, *events: str) -> Call:
        while (call := self._channel.receive()).name not in events:
            self._charge(call)
            if call.name == "graderSignal":
                self._signal(call)
                self._channel.answer(1)
            elif call.name == "graderExit":
                if isinstance(self._job.call, FunctionCall):
                    raise Stop(student.exited(call.words[0] & 0xFF, call))
                self._channel.answer()
            else:
                self._channel.answer(dispatch(self._runtime, call))
        self._charge(call)
        return call

    def _charge(self, call: Call) -> None:
        self._calls += 1
        launches = len(self._runtime.launches)
        seconds, most = self._calls * CALL_SECONDS + launches * LAUNCH_SECONDS, self._job.most_launches
        if seconds <= max(self._job.seconds, 1) and (most is None or launches <= most):
            return
        found = self._endless_calls(call.frames)
        if launches and not isinstance(self._job.call, FunctionCall):
            found = replace(unsupported(LONG_RUN, found.file, None), detail=found.message)
        raise Stop(found)

    def _endless_calls(self, frames: Frames) -> Finding:
        what = f"{self._calls} calls of the CUDA runtime, {len(self._runtime.launches)} of them launches"
        hint = "Does the loop around this call ever end?"
        return Finding("timeout", f"the code was stopped after {what}", file=mark(frames), hint=hint)

    def _signal(self, call: Call) -> None:
        """Returns if the access may be tried again."""
        number, address = call.words[0] & 0xFF, call.words[1]
        if number == signal.SIGPROF:
            # Without a line, since where the timer catches a loop differs from run to run.
            raise Stop(student.timeout(self._job.seconds))
        region = self._runtime.memory.near(address) if number == signal.SIGSEGV else None
        if region is None:
            raise Stop(student.crash(number, call))
        if not (region.is_shared and region.holds(address, 1)):
            raise Stop(_misuse(region, address, mark(call.frames)))
        offset = address - region.address
        for work in self._runtime.order.unfinished:
            if any(it is region and changed[offset:][: work.width].any() for it, changed in work.changes):
                what = f"{work.kernel} writes" if work.kernel else "an asynchronous copy fills"
                message = (
                    f"the host uses {region.name} before anything has waited for the work in which {what} it"
                )
                hint = "The host goes straight on after starting work on the GPU. When is the result there?"
                sites = (Site(mark(work.frames), 0, "started here"), Site(mark(call.frames), 0, "used here"))
                found = Finding(
                    "race", message, file=mark(call.frames), hint=hint, sites=sites, topic=HOST_TOPIC
                )
                self._runtime.report(found)
        self._runtime.memory.protect(address, 1, OPEN)

    def _place_time_out(self, stopped: KernelStopped) -> None:
        """The launch in which the budget ran out need not be to blame."""
        runtime, is_function = self._runtime, isinstance(self._job.call, FunctionCall)
        for found in [found for found in runtime.findings.values() if found.kind == "timeout"]:
            del runtime.findings[found.cause]
            if is_function and runtime.hardware.spent_more_before(stopped.outcome):
                found = self._endless_calls(stopped.site)
            elif not is_function and runtime.hardware.was_progressing(stopped.outcome):
                # A program picks its own sizes, and may be only too large to emulate.
                found = unsupported(LONG_RUN, found.file, found.line)
            runtime.report(found)

    def _findings(self, outputs: dict[str, Values] | None) -> list[Finding]:
        """A copy that failed or fell short is an error once its harm shows."""
        runtime = self._runtime
        findings = [*runtime.findings.values(), *runtime.provenance.short_copies()]
        harmful = {"results", "either"} if self._unjudged else set()
        if any(found.kind == "uninitialized-read" for found in findings):
            harmful |= {"inputs", "either"}
        if any(_holds_poison(values) for values in (outputs or {}).values()):
            harmful |= {"results", "either", "short"}
        raised = (
            replace(it, severity="error") if it.kind == "api-error" and it.topic in harmful else it
            for it in findings
        )
        return runtime.provenance.renamed(list(raised))


def _misuse(region: Region, address: int, here: str) -> Finding:
    if region.freed_at is not None:
        sites = (Site(mark(region.freed_at), 0, "freed here"),)
        return Finding("crash", f"host code used {region.name} after it was freed", file=here, sites=sites)
    if not region.is_shared:
        hint = "The host reaches device memory only through cudaMemcpy."
        return Finding("crash", f"host code used {region.name}, which is device memory", file=here, hint=hint)
    offset = address - region.address
    if region.array and region.array.nbytes == region.bytes.size:
        return overrun(region.array, offset // np.dtype(region.array.dtype).itemsize, "host code used", here)
    message = f"host code used byte {offset} of {region.name}, which has {region.bytes.size}"
    return Finding("out-of-bounds", message, file=here, topic=HOST_TOPIC)


def _holds_poison(values: Values) -> bool:
    unset = raw(poison(values.dtype.name))
    return bool((raw(values).reshape(-1, unset.size) == unset).all(axis=1).any())
