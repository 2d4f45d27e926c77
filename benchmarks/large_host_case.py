"""What a large host-function case costs on a GPU beyond the student's own code, which here does nothing.

    python benchmarks/large_host_case.py [LOG2_ELEMENTS]

Host memory is the machine's growth in use, plus the input file, which is in the page cache.
"""

import multiprocessing
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from grader.backends.gpu.probe import find_gpus
from grader.backends.host import GpuHost
from grader.backends.records import Array, FunctionCall, Job
from grader.build.choice import find_toolchain
from grader.build.host import HostEntry, start_host_build
from grader.build.records import Recipe
from grader.build.workshop import Workshop
from grader.sandbox import Sandbox
from grader.spec.models import Arg


def used_bytes():
    fields = re.findall(r"(?:AnonPages|Shmem):\s*(\d+)", Path("/proc/meminfo").read_text("utf-8"))
    return 1024 * sum(map(int, fields))


def track(peak):
    while True:
        peak.value = max(peak.value, used_bytes())
        time.sleep(0.02)


def main():
    count = 1 << int(sys.argv[1] if sys.argv[1:] else 30)
    sandbox = Sandbox()
    gpu = find_gpus(sandbox)[0]
    args = [Arg(name="a", type="int", shape=[count]), Arg(name="b", type="int", shape=[count], role="output")]
    recipe = Recipe({"idle.cu": b"void idle(const int*, int*) {}"}, ("idle.cu",), gpu_arch=gpu.arch)
    build = start_host_build(
        Workshop(find_toolchain(sandbox), sandbox), recipe, HostEntry("idle", args)
    ).result()
    with tempfile.NamedTemporaryFile() as file:
        np.ones(count, "int32").tofile(file.name)
        start = np.memmap(file.name, "int32", "r")
        for memory in ("host", "device"):
            a, b = (
                Array("a", "int32", (count,), "input", start, memory),
                Array("b", "int32", (count,), "output", None, memory),
            )
            before, peak = used_bytes(), multiprocessing.Value("q")
            tracker = multiprocessing.Process(target=track, args=(peak,))
            tracker.start()
            began = time.perf_counter()
            execution = GpuHost(sandbox).run(Job(build, FunctionCall((a, b)), 0, 60))
            seconds = time.perf_counter() - began
            tracker.kill()
            assert execution.finished and not execution.findings, execution.findings
            del execution
            ratio = (peak.value - before + start.nbytes) / (2 * start.nbytes)
            print(
                f"{gpu.name}, 2 x {start.nbytes / 2**30:g} GiB in {memory} memory: "
                f"{seconds:.1f} s, {ratio:.2f} x the data"
            )


if __name__ == "__main__":
    main()
