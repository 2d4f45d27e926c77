import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from grader.cases.data import distribution, fill, terms_of
from grader.cases.plan import case_at, cases_of
from grader.cases.shapes import ShapeSpace
from grader.errors import UsageError
from grader.spec.loader import load_assignment
from grader.spec.models import Data, Dimension, Launch, Selection
from tests.support import write_assignment

MATMUL = load_assignment("matmul")
PART = MATMUL.parts[""]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def shapes(family, block=16, seed=0, **changes):
    space = ShapeSpace(replace(PART, **changes), Selection(shapes=family), {"BLOCK_SIZE": block})
    return [tuple(shape.values()) for shape in space.shapes(seed)]


@seeded
@given(st.integers(2, 32), st.integers(40, 300))
def test_aligned_shapes_are_multiples_even_under_a_bound(block, most):
    found = shapes("aligned", block, dims={"K": Dimension(max=most)})
    assert all(size % block == 0 and size > 0 for shape in found for size in shape)
    assert max(k for _, _, k in found) <= most
    assert any(len(set(shape)) > 1 for shape in found)


@seeded
@given(st.integers(3, 32))
def test_ragged_shapes_take_each_dimension_alone_and_all_together(block):
    remainders = {tuple(size % block for size in shape) for shape in shapes("ragged", block)}
    for off in (1, block - 1):
        assert {(off, 0, 0), (0, off, 0), (0, 0, off), (off, off, off)} <= remainders


def test_edge_shapes():
    assert {(1, 1, 1), (2, 2, 2), (3, 3, 3), (7, 8, 9), (147, 2, 2), (2, 147, 2)} <= set(shapes("edge"))


@seeded
@given(st.integers(0, 2**63 - 1), st.integers(300, 5000))
def test_constraints_hold_and_seeds_repeat(seed, most):
    limits = {"max_elements": most, "where": ["M != N"], "dims": {"K": Dimension(min=3, multiple_of=4)}}
    found = shapes(["aligned", "ragged", "edge", "random"], seed=seed, **limits)
    assert found == shapes(["aligned", "ragged", "edge", "random"], seed=seed, **limits)
    assert len(set(found)) == len(found) > 0
    assert all(max(m * n, m * k, k * n) <= most and m != n and k % 4 == 0 for m, n, k in found)


def test_seeds_differ():
    assert shapes("random", seed=1) != shapes("random", seed=2)


def test_tiles_follow_what_a_block_covers():
    launch = Launch(block=256, grid=["ceil(N / 64)", "(M + 7) // 8"])
    space = ShapeSpace(replace(PART, launch=launch), Selection(), {"BLOCK_SIZE": 16})
    assert {axis.name: axis.tile for axis in space.axes} == {"M": 8, "N": 64, "K": 64}


def test_explicit_lists_multiply_out():
    assert shapes([{"M": [1, "BLOCK_SIZE + 1"], "N": 2, "K": 3}]) == [(1, 2, 3), (17, 2, 3)]


def test_a_group_without_cases_is_an_error(tmp_path):
    groups = [{"name": "None", "points": 1, "shapes": "edge", "where": ["n > 1000"]}]
    assignment = write_assignment(tmp_path, groups=groups)
    with pytest.raises(UsageError, match="no cases"):
        cases_of(assignment, assignment.spec.groups[0], 0)


def test_long_sums_get_whole_numbers():
    short = case_at(MATMUL, None, {"M": 50_000, "N": 2, "K": 4096}, 0)
    long = case_at(MATMUL, None, {"M": 2, "N": 2, "K": 50_000}, 0)
    assert terms_of(PART.args[2], PART, short.values) == 4096
    assert [distribution(PART.args[0], PART, case).kind for case in (short, long)] == ["uniform", "integers"]


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "uint64", "bool"])
@pytest.mark.parametrize("kind", ["uniform", "integers"])
def test_data_keeps_to_its_range(dtype, kind):
    values = np.empty(2000, dtype)
    fill(values, "x", Data(kind=kind, low=0, high=1), case_at(MATMUL, None, {"M": 1, "N": 1, "K": 1}, 0))
    assert 0 <= values.min() < 0.01 and 0.99 < values.max() <= 1
