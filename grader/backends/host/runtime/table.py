"""The calls that the stand-in knows. build/host/native/calls.inc forwards the same names."""

import inspect
from collections.abc import Callable
from typing import Annotated

from grader.backends.host.channel import Call, Garbled
from grader.backends.host.runtime.codes import Failed, Status
from grader.backends.host.runtime.state import Runtime

Pointer = int
Size = int
Handle = int
Int = Annotated[int, "32 bits"]
"""The upper half of its register holds whatever was there before."""

CALLS: dict[str, tuple[Callable[..., int | None], list[bool]]] = {}


def api[Handler: Callable[..., int | None]](*names: str) -> Callable[[Handler], Handler]:
    """The handler gets the runtime and the call's first arguments. Returning None means success."""

    def register(handler: Handler) -> Handler:
        parameters = list(inspect.signature(handler).parameters.values())[1:]
        narrow = [parameter.annotation == Int for parameter in parameters]
        CALLS.update(dict.fromkeys(names, (handler, narrow)))
        return handler

    return register


def dispatch(runtime: Runtime, call: Call) -> int:
    if call.name not in CALLS:
        raise Garbled
    handler, narrow = CALLS[call.name]
    words = (_as_int(word) if is_int else word for word, is_int in zip(call.words, narrow, strict=False))
    runtime.call = call
    try:
        return handler(runtime, *words) or Status.cudaSuccess
    except Failed as failed:
        runtime.note_failure(failed)
        return failed.status


def _as_int(word: int) -> int:
    return (word + 2**31) % 2**32 - 2**31
