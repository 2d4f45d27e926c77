import os
import signal
import tempfile
from pathlib import Path

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.pop("GITHUB_ACTIONS", None)
# For the commands that tests start.
os.environ |= {"PYTHONWARNINGS": "error", "PYTHONWARNDEFAULTENCODING": "1"}
# Or each of them compiles the grader anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    # One cache for all workers of a run, but never the user's own, which may be stale.
    if "GRADER_CACHE" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="grader-tests-")
        config.add_cleanup(folder.cleanup)
        os.environ["GRADER_CACHE"] = str(Path(folder.name, "cache"))


def pytest_collection_modifyitems(items):
    from grader.backends.gpu.probe import driver_present, pycuda_present

    lacking = "an NVIDIA GPU" if not driver_present() else "PyCUDA" if not pycuda_present() else None
    for item in items:
        if lacking and item.get_closest_marker("gpu"):
            item.add_marker(pytest.mark.skip(reason=f"needs {lacking}"))
