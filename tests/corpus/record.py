"""Records what a GPU makes of the right and the repaired kernels: python -m tests.corpus.record [FILE]"""

import sys
from contextlib import closing

import numpy as np

from grader.judge.options import Options
from tests.corpus.bench import RECORDED, Bench, repeatable_outputs
from tests.corpus.kernels import FOLDERS, kernels_of

RUNS = 5


def record(bench):
    """Leaves out, and names, a kernel that fails or whose output changes from run to run."""
    for folder in FOLDERS:
        bench.start(folder, repaired=folder == "bugs")
    recorded = {}
    for kernel in kernels_of(*FOLDERS):
        runs = [bench.on_gpu(kernel, repaired=kernel.folder == "bugs") for _ in range(RUNS)]
        outputs = [repeatable_outputs(kernel, run) for run in runs]
        outcomes = {b"".join(values.tobytes() for values in output.values()) for output in outputs}
        if len(outcomes) > 1 or any(run.findings for run in runs):
            print(f"{kernel.name}: {len(outcomes)} different outputs, {runs[0].findings}", file=sys.stderr)
        else:
            recorded |= outputs[0]
    return recorded


if __name__ == "__main__":
    with closing(Bench(Options(backend="gpu"))) as gpu_bench:
        np.savez_compressed(sys.argv[1] if sys.argv[1:] else RECORDED, **record(gpu_bench))
