"""Real kernels through the grader: each diagnosis is given for its bug, and for no other."""

import pytest
import yaml

from grader.report import wording
from tests.support import ROOT, grade, write_assignment

PRODUCT = """
__global__ void matmul(const float* A, const float* B, float* C, int M, int N, int K) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= M || col >= N) return;
    float sum = 0;
    for (int k = 0; k < K; ++k) sum += A[row * K + k] * B[k * N + col];
    C[row * N + col] = sum;
}
"""
PRODUCT_BUGS = {
    "skips the partial tiles": (
        "row >= M || col >= N",
        "row >= M / 16 * 16 || col >= N / 16 * 16",
        "partial-tile",
    ),
    "transposes": ("C[row * N + col]", "C[col * M + row]", "transposed"),
    "takes N for the width of A": ("A[row * K + k]", "A[(row * N + k) % (M * K)]", "square"),
    "sums N terms": (
        "k < K; ++k) sum += A[row * K + k] * B[k *",
        "k < N; ++k) sum += A[row * K + k % K] * B[k % K *",
        "square",
    ),
    "drops the last tile": ("k < K;", "k < K / 16 * 16;", "short-sum"),
    "drops the last term": ("k < K;", "k < K - 1;", "short-sum"),
    "keeps ten bits": (
        "A[row * K + k]",
        "__int_as_float(__float_as_int(A[row * K + k]) & ~0x1fff)",
        "precision",
    ),
    "truncates": ("= sum;", "= (int)sum;", "precision"),
    "sums in an int": ("float sum", "int sum", "zeros"),
    "forgets blockIdx": ("if (row >= M", "if (blockIdx.x || blockIdx.y || row >= M", "one-block"),
    "drops the first term": ("k = 0", "k = 1", None),
    "negates": ("sum +=", "sum -=", None),
    "keeps only the last term": ("sum +=", "sum =", None),
    "reads B by rows": ("B[k * N + col]", "B[col * K + k]", None),
    "fails on long sums": ("= sum;", "= K > 40 ? 1 - sum : sum;", None),
}
SUM = """__global__ void total(const int* x, int* sum, int n) {
    int s = 0;
    for (int i = 0; i < n; ++i) s += x[i];
    if (threadIdx.x == 0) *sum = s;
}
"""
SUM_BUGS = {
    "drops the last tile": ("i < n;", "i < n / 32 * 32;", "short-sum"),
    "drops the last term": ("i < n;", "i < n - 1;", "short-sum"),
    "drops the first term": ("i = 0", "i = 1", None),
    "is off by one": ("s = 0", "s = 1", None),
}
WRAPPER = """__global__ void kernel(float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = 2 * x[i];
}
void twice(float* x, float* y, int n) {
    float* d;
    cudaMalloc(&d, 2 * n * sizeof(float));
    cudaMemcpy(d, x, n * sizeof(float), cudaMemcpyHostToDevice);
    kernel<<<(n + 63) / 64, 64>>>(d, d + n, n);
    cudaMemcpy(y, d + n, n * sizeof(float), cudaMemcpyDeviceToHost);
    cudaFree(d);
}
"""


@pytest.fixture(scope="module")
def matmul(tmp_path_factory):
    """The bundled assignment at one block size, which needs one build."""
    spec = yaml.safe_load((ROOT / "assignments/matmul/assignment.yaml").read_text("utf-8"))
    kept = {key: spec[key] for key in ("kernel", "args", "defines", "launch")}
    groups = [{"name": "All", "points": 100, "shapes": ["aligned", "ragged", "edge"]}]
    return write_assignment(tmp_path_factory.mktemp("matmul"), PRODUCT, groups=groups, **kept)


@pytest.fixture(autouse=True)
def without_shrinking(monkeypatch):
    """It takes time, and the diagnosis comes from the planned cases."""
    monkeypatch.setattr("grader.judge.explain.SHRUNK_CAUSES", 0)


def patterns(assignment, source, old, new):
    assert old in source
    result = grade(assignment, source.replace(old, new), explain=True)
    evidence = [cause for cause in result.findings if cause.evidence]
    assert evidence, result.findings
    return {(found := wording.diagnosis(cause)) and found.pattern for cause in evidence}


@pytest.mark.parametrize(("old", "new", "pattern"), PRODUCT_BUGS.values(), ids=PRODUCT_BUGS)
def test_a_matrix_product_that(matmul, old, new, pattern):
    assert patterns(matmul, PRODUCT, old, new) == {pattern}


@pytest.mark.parametrize(("old", "new", "pattern"), SUM_BUGS.values(), ids=SUM_BUGS)
def test_a_sum_that(tmp_path, old, new, pattern):
    assignment = write_assignment(
        tmp_path,
        SUM,
        kernel="total",
        args=[
            {"name": "x", "type": "int", "shape": ["n"]},
            {"name": "sum", "type": "int", "shape": [1], "role": "output"},
            {"name": "n", "type": "int"},
        ],
        launch={"block": 32, "grid": 1},
        tile=32,
        groups=[{"name": "All", "points": 100, "shapes": ["aligned", "ragged", "edge"]}],
    )
    assert patterns(assignment, SUM, old, new) == {pattern}


@pytest.mark.parametrize(
    ("old", "new", "pattern"),
    [("(n + 63) / 64", "n / 64", "grid"), ("i < n", "i < n / 64 * 64", "partial-tile")],
)
def test_a_wrapper_is_blamed_for_its_grid_only_when_that_is_too_small(tmp_path, old, new, pattern):
    groups = [{"name": "All", "points": 100, "shapes": ["aligned", "ragged"]}]
    assignment = write_assignment(
        tmp_path, WRAPPER, kernel=None, launch=None, function="twice", tile=64, groups=groups
    )
    assert patterns(assignment, WRAPPER, old, new) == {pattern}
