"""Streams, events and waiting."""

from grader.backends.host.runtime.codes import Failed, Status
from grader.backends.host.runtime.order import PER_THREAD_STREAM, Event, Stream, merge
from grader.backends.host.runtime.state import Runtime
from grader.backends.host.runtime.table import Handle, Int, Pointer, api

NON_BLOCKING = 1
DISABLE_TIMING = 2
EVENT_MILLISECONDS = 0.002
MOST_STREAMS = 1024


@api("cudaDeviceSynchronize")
def synchronize(runtime: Runtime) -> None:
    runtime.count(synchronizations=1)
    runtime.wait(runtime.order.everything())


@api("cudaStreamCreate")
def create_stream(runtime: Runtime, out: Pointer) -> None:
    create_stream_with_flags(runtime, out, 0)


@api("cudaStreamCreateWithFlags", "cudaStreamCreateWithPriority")
def create_stream_with_flags(runtime: Runtime, out: Pointer, flags: Int) -> None:
    if len(runtime.order.streams) > MOST_STREAMS:
        runtime.give_up(f"having more than {MOST_STREAMS} streams")
    handle = runtime.new_handle(out)
    runtime.order.streams[handle] = Stream(handle, follows_default=not flags & NON_BLOCKING)


@api("cudaStreamDestroy")
def destroy_stream(runtime: Runtime, handle: Handle) -> None:
    if handle <= PER_THREAD_STREAM:
        raise Failed("the default stream cannot be destroyed", Status.cudaErrorInvalidResourceHandle)
    runtime.order.retire(runtime.stream(handle))


@api("cudaStreamSynchronize", "cudaStreamQuery")
def synchronize_stream(runtime: Runtime, handle: Handle) -> None:
    runtime.wait(runtime.order.reach(runtime.stream(handle)))
    runtime.count(synchronizations=1)


@api("cudaStreamWaitEvent")
def wait_for_event(runtime: Runtime, stream: Handle, event: Handle) -> None:
    merge(runtime.stream(stream).clock, _event(runtime, event).clock or {})


@api("cudaEventCreate")
def create_event(runtime: Runtime, out: Pointer) -> None:
    create_event_with_flags(runtime, out, 0)


@api("cudaEventCreateWithFlags")
def create_event_with_flags(runtime: Runtime, out: Pointer, flags: Int) -> None:
    runtime.order.events[runtime.new_handle(out)] = Event(is_timed=not flags & DISABLE_TIMING)


@api("cudaEventDestroy")
def destroy_event(runtime: Runtime, handle: Handle) -> None:
    _event(runtime, handle)
    del runtime.order.events[handle]


@api("cudaEventRecord", "cudaEventRecordWithFlags")
def record_event(runtime: Runtime, handle: Handle, stream: Handle) -> None:
    event = _event(runtime, handle)
    runtime.milliseconds += EVENT_MILLISECONDS
    event.clock, event.milliseconds = dict(runtime.order.reach(runtime.stream(stream))), runtime.milliseconds
    event.launches_before = len(runtime.launches)


@api("cudaEventSynchronize", "cudaEventQuery")
def synchronize_event(runtime: Runtime, handle: Handle) -> None:
    runtime.wait(_event(runtime, handle).clock or {})
    runtime.count(synchronizations=1)


@api("cudaEventElapsedTime", "cudaEventElapsedTime_v2")
def elapsed_time(runtime: Runtime, out: Pointer, first: Handle, second: Handle) -> None:
    start, stop = _event(runtime, first), _event(runtime, second)
    for event in (start, stop):
        if event.clock is None or not event.is_timed:
            why = "an event was never recorded" if event.is_timed else "an event was made without timing"
            raise Failed(why, Status.cudaErrorInvalidResourceHandle)
        if runtime.order.due(event.clock) and not runtime.lucky:
            hint = "Recording an event does not wait for it. What would?"
            raise Failed("nothing has waited for the work before the event", Status.cudaErrorNotReady, hint)
    runtime.store(out, "f", stop.milliseconds - start.milliseconds)
    runtime.count(event_times=1, timed_launches=max(stop.launches_before - start.launches_before, 0))


def _event(runtime: Runtime, handle: Handle) -> Event:
    if handle not in runtime.order.events:
        raise Failed("the event was never created, or was destroyed", Status.cudaErrorInvalidResourceHandle)
    return runtime.order.events[handle]
