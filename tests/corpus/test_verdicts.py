"""Right kernels are never accused and give a GPU's output. Each planted bug is found on its line."""

from contextlib import closing

import numpy as np
import pytest

from grader.findings import errors
from grader.judge.options import Options
from tests.corpus.bench import Bench, gives_what_it_says, marks_of, repeatable_outputs
from tests.corpus.kernels import kernels_of, named
from tests.corpus.record import record

RIGHT, BUGGY = kernels_of("right", "libraries"), kernels_of("bugs")
UNFUSED = 1e-5
"""A -G build rounds products that the optimised build fuses into sums."""


def each(kernels):
    return pytest.mark.parametrize("kernel", kernels, ids=lambda kernel: kernel.name)


def assert_as_marked(kernel, findings):
    assert kernel.required <= marks_of(kernel, findings) <= kernel.allowed, findings


def assert_as_on_gpu(kernel, execution, recorded, float_tolerance=0):
    assert execution.finished, execution.findings
    tolerance = max(float(kernel.notes.get("within", 0)), float_tolerance)
    for name, values in repeatable_outputs(kernel, execution).items():
        if tolerance and values.dtype.kind == "f":
            np.testing.assert_allclose(values, recorded[name], tolerance, tolerance, err_msg=name)
        else:
            bits = f"u{values.itemsize}"
            np.testing.assert_array_equal(values.view(bits), recorded[name].view(bits), name)


@each(RIGHT)
def test_right_kernel(bench, recorded, kernel):
    execution = bench.examine(kernel)
    assert_as_marked(kernel, execution.findings)
    assert "gives" not in kernel.notes or gives_what_it_says(kernel, execution)
    assert_as_on_gpu(kernel, execution, recorded)


@each(RIGHT)
def test_right_kernel_built_for_debugging(bench, recorded, kernel):
    execution = bench.emulate(kernel, debug=True)
    assert_as_marked(kernel, execution.findings)
    assert_as_on_gpu(kernel, execution, recorded, UNFUSED)


@each(BUGGY)
def test_planted_bug(bench, kernel):
    assert kernel.required
    assert_as_marked(kernel, bench.examine(kernel).findings)


@each(BUGGY)
def test_repaired_bug(bench, recorded, kernel):
    execution = bench.emulate(kernel, repaired=True)
    assert execution.findings == ()
    assert_as_on_gpu(kernel, execution, recorded)


@each([kernel for kernel in BUGGY if "lucky" in kernel.notes])
def test_right_by_luck(bench, recorded, kernel):
    assert_as_on_gpu(kernel, bench.emulate(kernel, lucky=True), recorded)


def test_only_the_debug_build_clears_the_invented_race(bench):
    kernel = named("race_invented_by_optimiser")
    assert [found.kind for found in errors(bench.emulate(kernel).findings)] == ["race"]
    assert bench.examine(kernel).findings == ()


@pytest.mark.gpu
def test_this_gpu_agrees_with_the_recorded_one(recorded):
    with closing(Bench(Options(backend="gpu"))) as gpu_bench:
        outputs = record(gpu_bench)
    assert outputs.keys() == recorded.keys()
    for name, values in outputs.items():
        tolerance = UNFUSED * (values.dtype.kind == "f")
        np.testing.assert_allclose(values, recorded[name], tolerance, tolerance, err_msg=name)
