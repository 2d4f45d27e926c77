"""Runs a check again whenever its files change."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from grader.cli.options import say
from grader.errors import ExitStatus, GraderError
from grader.intake import names

POLL_SECONDS = 0.25
CLEAR_SCREEN = "\x1b[2J\x1b[H"


def watch(paths: Sequence[Path], run: Callable[[], ExitStatus]) -> ExitStatus:
    """Until Ctrl-C. It polls, because no file events arrive from a container's or WSL's host."""
    status, checked = ExitStatus.MACHINE, None
    try:
        while True:
            state = _settled(paths)
            if state == checked:
                continue
            checked = state
            if sys.stdout.isatty():
                print(CLEAR_SCREEN, end="", flush=True)
            try:
                status = run()
            except GraderError as error:
                say(str(error))
                status = error.status
            say("watching for changes. Ctrl-C stops.")
    except KeyboardInterrupt:
        return status


def _settled(paths: Sequence[Path]) -> set[tuple[Path, int, int]]:
    """An editor saves in several steps, so wait until two looks agree."""
    before, now = None, _state(paths)
    while now != before:
        time.sleep(POLL_SECONDS)
        before, now = now, _state(paths)
    return now


def _state(paths: Sequence[Path]) -> set[tuple[Path, int, int]]:
    state = set()
    for file in (file for path in paths for file in _files(path)):
        try:
            facts = file.stat()
        except OSError:
            continue
        state.add((file, facts.st_mtime_ns, facts.st_size))
    return state


def _files(path: Path) -> Iterator[Path]:
    """In a folder, only what a check reads, so that its own report does not start the next one."""
    if not path.is_dir():
        yield path
    for folder, inner, files in os.walk(path):
        inner[:] = [name for name in inner if not names.is_litter(name)]
        wanted = (it for it in files if names.role(it) in ("source", "archive") and not names.is_hidden(it))
        yield from (Path(folder, name) for name in wanted)
