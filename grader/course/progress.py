"""Shows how far the run is: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from grader.report.terminal import inert

LOG_SECONDS = 10

Update = Callable[[int, str], None]
"""Takes how many are done, and who has been under way longest."""


@contextmanager
def progress(total: int) -> Iterator[Update]:
    if not sys.stderr.isatty():
        yield _log(total)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("Grading"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.description}", markup=False, style="dim"),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, oldest: bar.update(task, completed=done, description=inert(oldest[:30]))


def _log(total: int) -> Update:
    last = time.monotonic()

    def update(done: int, oldest: str) -> None:
        nonlocal last
        if time.monotonic() - last >= LOG_SECONDS:
            last = time.monotonic()
            print(f"Graded {done} of {total}, now at {inert(oldest)}", file=sys.stderr, flush=True)

    return update
