"""The stand-in CUDA runtime. Each call is a function of the same name, registered with `table.api`."""

from grader.backends.host.runtime import allocations, copies, launches, queries, streams
from grader.backends.host.runtime.state import Runtime
from grader.backends.host.runtime.table import CALLS, dispatch

__all__ = ["CALLS", "Runtime", "allocations", "copies", "dispatch", "launches", "queries", "streams"]
