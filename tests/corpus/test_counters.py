"""The counters, against values worked out from the source."""

import pytest
from msgspec.structs import asdict, replace

from grader.counters import ThreadPeaks
from tests.corpus.kernels import line_of, named


def launch(bench, name, **scalars):
    kernel = named(name)
    arguments = (replace(it, value=scalars[it.name]) if it.name in scalars else it for it in kernel.arguments)
    execution = bench.emulate(replace(kernel, arguments=tuple(arguments)), profile=True)
    assert execution.findings == ()
    return execution.launches[0]


TOTALS = {
    # Four blocks of 256 threads go through two tiles. Each input is loaded by two of the blocks.
    "matmul_tiled": {
        "global_loads": 2 * 18 * 21 + 2 * 21 * 19,
        "global_stores": 18 * 19,
        "shared_stores": 4 * 256 * 2 * 2,
        "shared_loads": 4 * 256 * 2 * 32,
        "float_flops": 4 * 256 * 2 * 16 * 2,
        "barriers": 4 * 8 * 2 * 2,
        "bank_conflicts": 0,
    },
    # Each step has two loads and a store. They take 2 passes (in two warps), then 4, 4, 4, 4, 2 and 1.
    "reduce_strided": {"bank_conflicts": 4 * 3 * (2 + 3 + 3 + 3 + 3 + 1), "float_flops": 4 * 127},
    "reduce_add_on_load": {"double_flops": 3 * (256 + 255), "float_flops": 0, "global_loads": 1500},
    # For x and for y: 32 and 18 float4s, and then three floats in one sector.
    "saxpy_vectorised": {
        "global_loads": 2 * 203,
        "global_stores": 203,
        "load_requests": 2 * 3,
        "load_sectors": 2 * (16 + 9 + 1),
        "store_sectors": 16 + 9 + 1,
    },
    "transpose_padded": {"bank_conflicts": 0, "shared_loads": 900, "shared_stores": 900},
    "convolution_constant": {"constant_loads": 17 * 20 * 25, "float_flops": 17 * 20 * 25 * 2},
    "histogram_private": {"shared_atomics": 2000, "shared_stores": 300, "global_stores": 0},
    "histogram_global": {"global_atomics": 1000, "global_loads": 1000},
    "matmul_async_copies": {"global_loads": 2 * 16 * 64, "shared_stores": 2 * 16 * 64},
    # Thread 200 is in the seventh of eight warps.
    "one_branch": {"branches": 8, "divergent_branches": 1, "store_requests": 7, "store_sectors": 25},
}


@pytest.mark.parametrize("name", TOTALS)
def test_totals(bench, name):
    record = launch(bench, name)
    totals = asdict(record.totals)
    assert {counter: totals[counter] for counter in TOTALS[name]} == TOTALS[name]
    assert {key: sum(getattr(line.counts, key) for line in record.lines) for key in TOTALS[name]} == TOTALS[
        name
    ]


def test_lines_threads_and_arrays(bench):
    record = launch(bench, "matmul_tiled")
    lines = {line.line: line.counts for line in record.lines if line.file == "tiles.cu"}
    assert lines[line_of("matmul_tiled", "As[ty][tx] =")].global_loads == 2 * 18 * 21
    assert lines[line_of("matmul_tiled", "sum +=")].shared_loads == record.totals.shared_loads
    assert record.per_thread == ThreadPeaks(4, 1, shared_loads=64, shared_stores=4, flops=64)
    assert (record.static_shared_bytes, record.dynamic_shared_bytes) == (2 * 16 * 16 * 4, 0)
    use = next(use for use in record.arrays if use.name == "A")
    assert (use.loads, use.stores) == (2 * 18 * 21, 0)
    assert (use.most_loads_of_an_element, use.most_loads_of_an_element_by_a_block) == (2, 1)


@pytest.mark.parametrize(
    ("stride", "offset", "sectors"),
    [(0, 0, 1), (1, 0, 4), (1, 1, 5), (-1, 31, 4), (2, 0, 8), (3, 0, 12), (32, 0, 32)],
)
def test_sectors(bench, stride, offset, sectors):
    totals = launch(bench, "global_stride", stride=stride, offset=offset).totals
    assert (totals.load_requests, totals.load_sectors) == (1, sectors)


@pytest.mark.parametrize(
    ("width", "stride", "extra_passes"),
    [
        (4, 0, 0),
        (4, 1, 0),
        (4, 2, 1),
        (4, 12, 3),
        (4, 32, 31),
        (4, 33, 0),
        (8, 1, 0),
        (8, 2, 2),
        (16, 1, 0),
        (16, 2, 4),
    ],
)
def test_bank_conflicts(bench, width, stride, extra_passes):
    totals = launch(bench, f"shared_stride_{width}_bytes", stride=stride).totals
    assert (totals.shared_requests, totals.bank_conflicts) == (2, 2 * extra_passes)
