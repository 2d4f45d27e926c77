"""A real Dask scheduler and workers on loopback, which share no cache or working folder."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager


@contextmanager
def loopback_cluster(folder, workers, threads, environment=lambda number: {}):
    """Yields the scheduler's address, its process, and those of the workers."""
    with ExitStack() as running:

        def start(name, module, options, env):
            (folder / name).mkdir(parents=True)
            command = [sys.executable, "-m", f"distributed.cli.{module}", *options, "--host=127.0.0.1"]
            command += ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
            log = running.enter_context((folder / name / "log").open("wb"))
            env = os.environ | {"GRADER_CACHE": str(folder / name / "cache")} | env
            process = subprocess.Popen(command, cwd=folder / name, env=env, stdout=log, stderr=log)
            running.enter_context(process)
            running.callback(process.kill)
            return process

        contact = folder / "scheduler.json"
        scheduler = start("scheduler", "dask_scheduler", ["--port=0", f"--scheduler-file={contact}"], {})
        options = [f"--scheduler-file={contact}", f"--nthreads={threads}", "--no-nanny"]
        started = [start(f"worker{n}", "dask_worker", options, environment(n)) for n in range(workers)]
        wait_for(lambda: contact.exists() and contact.read_text("utf-8").endswith("}"), scheduler)
        yield json.loads(contact.read_text("utf-8"))["address"], scheduler, started


def wait_for(condition, process, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        if process.poll() is not None or time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain on {process.args}")
        time.sleep(0.01)
