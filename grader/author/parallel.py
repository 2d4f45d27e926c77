"""Runs jobs side by side, each in a fork of this process. It uses no threads, since the jobs fork too."""

import multiprocessing
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from grader.errors import GraderError, MachineError
from grader.sandbox import linux


def in_parallel[Value](jobs: Sequence[Callable[[], Value]], workers: int) -> Iterator[Value]:
    """Yields their values in order. A job's `GraderError` is raised here, in its turn."""
    context = multiprocessing.get_context("fork")
    waiting = list(enumerate(jobs))[::-1]
    running: dict[Any, tuple[int, BaseProcess]] = {}
    done: dict[int, Value | GraderError] = {}
    try:
        for turn in range(len(jobs)):
            while turn not in done:
                while waiting and len(running) < workers:
                    number, job = waiting.pop()
                    ours, theirs = context.Pipe(duplex=False)
                    with theirs:
                        process = context.Process(target=_work, args=(job, theirs))
                        process.start()
                    running[ours] = number, process
                for channel in wait(list(running)):
                    number, finished = running.pop(channel)
                    done[number] = _collect(channel, finished)
            if isinstance(value := done.pop(turn), GraderError):
                raise value
            yield value
    finally:
        for _, unfinished in running.values():
            unfinished.terminate()
            unfinished.join()


def _work(job: Callable[[], object], channel: "Connection[Any, Any]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends this process.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGTERM)
    try:
        channel.send(job())
    except GraderError as error:
        channel.send(error)
    except Exception:  # noqa: BLE001 - The parent reports it.
        channel.send(MachineError(f"this is a fault in the grader:\n{traceback.format_exc()}"))


def _collect(channel: Any, process: BaseProcess) -> Any:
    with channel:
        try:
            return channel.recv()
        except EOFError:
            return MachineError("a worker process was killed, perhaps for lack of memory. Try fewer --jobs")
        finally:
            process.join()
