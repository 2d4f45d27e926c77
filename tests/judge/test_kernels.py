"""Kernels through the whole judge. Tests that take `backend` run on a GPU too."""

import msgspec
import pytest

from grader.errors import UsageError
from grader.spec.loader import load_assignment
from tests.support import DOUBLING, EXAMPLES, errors_of, grade, twice, verdicts, write_assignment


@pytest.fixture(params=["emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def backend(request):
    return request.param


@pytest.fixture
def doubling(tmp_path):
    return write_assignment(tmp_path, seconds=2)


RIGHT = "if (i < n) y[i] = 2 * x[i];"
PERFORMANCE_COUNTER = 'int count; asm volatile("mov.u32 %0, %%pm0;" : "=r"(count));'
ONLY_AT_64 = {
    "crash": "if (n == 64) assert(i < 0);",
    "timeout": "if (n == 64) while (*(volatile float*)x < 9) {}",
    "out-of-bounds": "if (n == 64) y[i - 20000000000ll] = 0;",
    "misaligned": "if (n == 64 && i == 0) *(volatile float*)((char*)y + 1) = 0;",
    "input-modified": "if (n == 64) { y[i] = 2 * x[i]; x[i] = 9; return; }",
    "unwritten-output": "if (n == 64 && i == 5) return;",
    "wrong-output": "if (n == 64) { y[i] = 2.001f * x[i]; return; }",
}


@pytest.mark.parametrize("kind", ONLY_AT_64)
def test_a_fault_fails_only_its_own_case(doubling, backend, kind):
    result = grade(doubling, twice(ONLY_AT_64[kind] + RIGHT, "#include <cassert>\n"), backend=backend)
    assert errors_of(result) == [kind]
    assert [verdict == "passed" for verdict in verdicts(result)] == [True, False, True, True]


def test_an_overrun_of_one_element_is_seen(doubling, backend):
    result = grade(doubling, twice("if (i <= n) y[i] = i < n ? 2 * x[i] : 1;"), backend=backend)
    assert errors_of(result) == ["out-of-bounds"]
    assert "y[1]" in result.findings[0].message


def test_a_flood_of_printf_is_a_finding(doubling, backend):
    flood = 'if (n == 64) for (int k = 0; k < 20000; ++k) printf("%80d\\n", k);'
    result = grade(doubling, twice(flood + RIGHT, "#include <cstdio>\n"), backend=backend)
    assert (errors_of(result), result.score) == (["limit"], 75)


@pytest.mark.parametrize(("rounds", "verdict"), [(3, "passed"), (300, "unchecked")])
def test_memory_that_a_kernel_has_freed_never_makes_malloc_fail(doubling, rounds, verdict):
    use = "volatile float* p = (float*)malloc(1 << 20); *p = 2; y[0] = *p * x[0]; free((void*)p);"
    result = grade(doubling, twice(f"if (n == 1 && !i) for (int k = 0; k < {rounds}; ++k) {{{use}}}{RIGHT}"))
    assert verdicts(result) == [verdict, "passed", "passed", "passed"]


def test_a_launch_that_hardware_refuses(doubling, backend):
    source = twice().replace("void twice", "void __launch_bounds__(32) twice")
    assert errors_of(grade(doubling, source, backend=backend)) == ["launch-error"]


def test_compile_errors_keep_file_and_line(doubling, backend):
    (found,) = grade(doubling, twice("y[i] = nothing;"), backend=backend).findings
    assert (found.kind, found.file, found.line) == ("compile-error", "twice.cu", 3)
    assert "nothing" in found.message and "grader-unit" not in found.detail


@pytest.mark.parametrize(
    ("before", "body", "line", "said"),
    [
        ("__device__ float two(float v) { v *= 2; }\n", "if (i < n) y[i] = two(x[i]);", 1, "missing return"),
        ("", "float s; if (i < n) y[i] = s + 2 * x[i];", 3, "before its value is set"),
    ],
)
def test_nvccs_warning_of_an_unset_value_is_passed_on(doubling, before, body, line, said):
    (found,) = (it for it in grade(doubling, twice(body, before)).findings if it.kind == "uninitialized-read")
    assert (found.severity, found.line) == ("warning", line) and said in found.message


def test_too_much_shared_memory_does_not_compile(doubling):
    body = "__shared__ float s[20000]; s[i] = x[0]; __syncthreads(); y[0] = s[n];"
    (found,) = grade(doubling, twice(body)).findings
    assert found.kind == "compile-error" and "shared" in found.message


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("void twice", "void Twice", "the file has Twice"),
        ("float* x", "double* x", "parameter 1 should be const float* x"),
        ("int n)", "float n)", "parameter 3 should be int n"),
        ("int n)", "size_t n)", "parameter 3 should be int n"),
        ("int n)", "int n, int m)", "4 parameters, not 3"),
        (
            "__global__ void twice(float* x, float* y, int n",
            'extern "C" __global__ void twice(float* x, float* y, float n',
            "parameter 3",
        ),
    ],
)
def test_a_wrong_signature_says_what_differs(doubling, old, new, said):
    (found,) = grade(doubling, twice().replace(old, new)).findings
    assert found.kind == "wrong-signature" and said in found.message


@pytest.mark.parametrize(
    "source",
    [
        "namespace mine { " + twice().replace("int n", "const unsigned n") + "}",
        "static " + twice().replace("float* x", "const float* __restrict__ x"),
        "__global__ void twice(int) {}\n" + twice() + "int main() { twice<<<1, 1>>>(0, 0, 0); }",
    ],
    ids=["namespace", "static", "overload-and-main"],
)
def test_harmless_differences_are_accepted(doubling, source):
    assert grade(doubling, source).score == 100


def test_structs_constants_dynamic_shared_and_in_out_arrays(tmp_path, backend):
    source = """
    struct Span { char step; double* data; short length; };
    __constant__ int offsets[2];
    template <int SCALE> __global__ void update(bool on, Span span, unsigned long long* seen, double gain) {
        extern __shared__ double staged[];
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= span.length || !on) return;
        staged[threadIdx.x] = span.data[i];
        span.data[i] = staged[threadIdx.x] * gain * SCALE + span.step + offsets[i % 2];
        atomicAdd(seen, 1ull);
    }"""
    fields = [
        {"name": "step", "type": "char", "value": -3},
        {"name": "data", "type": "double", "shape": ["n"], "role": "inout"},
        {"name": "length", "type": "short", "value": "n"},
    ]
    args = [
        {"name": "on", "type": "bool", "value": 1},
        {"name": "span", "type": "Span", "fields": fields},
        {"name": "offsets", "type": "int", "shape": [2], "memory": "constant"},
        {"name": "seen", "type": "uint64_t", "shape": [1], "role": "output", "data": "constant"},
        {"name": "gain", "type": "double", "value": 0.25},
    ]
    reference = """
    __constant__ int offsets[2];
    __global__ void plain(double* data, unsigned long long* seen, int n) {
        for (int i = 0; i < n; ++i) data[i] = data[i] / 2 - 3 + offsets[i % 2];
        *seen = n;
    }"""
    assignment = write_assignment(
        tmp_path,
        reference,
        kernel="update<2>",
        args=args,
        launch=DOUBLING["launch"] | {"shared": "64 * 8"},
        reference={
            "file": "reference.cu",
            "kernel": "plain",
            "args": ["span.data", "offsets", "seen", "n"],
            "launch": {"block": 1, "grid": 1},
        },
    )
    assert grade(assignment, source, backend=backend).score == 100
    assert grade(assignment, source.replace("+ span.step", "- span.step"), backend=backend).score == 0


@pytest.mark.parametrize("seed", [1, 2**63 - 1])
def test_matmul_scores_do_not_depend_on_the_seed(backend, seed):
    sources = ((EXAMPLES / name / "matmul.cu").read_text("utf-8") for name in ("tiled", "last-tile-dropped"))
    matmul = load_assignment("matmul")
    assert [grade(matmul, source, backend=backend, seed=seed).score for source in sources] == [100, 60]


def test_a_harmless_unset_read_is_a_warning_unless_the_spec_raises_it(tmp_path):
    source = twice("__shared__ volatile float s[64]; float unused = s[threadIdx.x];" + RIGHT)
    result = grade(write_assignment(tmp_path), source)
    assert (result.score, [(it.kind, it.severity) for it in result.findings]) == (
        100,
        [("uninitialized-read", "warning")],
    )
    strict = write_assignment(tmp_path, severity={"uninitialized-read": "error"}, luck=0.25)
    assert grade(strict, source).score == 25


def test_requirements_need_right_values_and_use_counters(tmp_path):
    rule = {"that": "loads_per_element(x) <= 1", "message": "x is loaded {loads(x) / n} times over"}
    assignment = write_assignment(tmp_path, groups=[DOUBLING["groups"][0] | {"require": [rule]}])
    assert grade(assignment, twice()).score == 100
    assert grade(assignment, twice("if (i < n) y[i] = x[i];")).score == 0
    (found,) = grade(assignment, twice("volatile float* v = x; if (i < n) y[i] = v[i] + v[i];")).findings
    assert (found.kind, found.message) == ("requirement", "x is loaded 2 times over")


def test_what_cannot_be_emulated_is_unchecked_and_not_a_zero(doubling):
    result = grade(doubling, twice(PERFORMANCE_COUNTER + RIGHT))
    assert (result.score, result.unchecked_points) == (0, 100)
    assert [(it.kind, it.line) for it in result.findings] == [("unsupported", 3)]


@pytest.mark.gpu
def test_what_cannot_be_emulated_falls_to_the_gpu(doubling):
    assert grade(doubling, twice(PERFORMANCE_COUNTER + RIGHT), backend="auto").score == 100


def test_hidden_cases_leave_no_trace(tmp_path):
    hidden = {"name": "Secret", "points": 50, "shapes": [{"n": 7919}], "hidden": True}
    assignment = write_assignment(tmp_path, groups=[*DOUBLING["groups"], hidden])
    source = twice('if (n > 999 && !i) { printf("%d", n); y[n] = 0; }' + RIGHT, "#include <cstdio>\n")
    assert grade(assignment, source).unchecked_points == 50
    result = grade(assignment, source, secret=123456789, explain=True)
    assert (result.score, errors_of(result)) == (125, ["out-of-bounds"])
    assert not any(trace in msgspec.json.encode(result) for trace in (b"7919", b"7,919", b"123456789"))


def test_unordered_and_custom_comparisons(tmp_path):
    backwards = twice("if (i < n) y[n - 1 - i] = 2 * x[i];")
    (tmp_path / "mine.py").write_text(
        "def sums(expected, actual, inputs):\n"
        "    return None if abs(actual.sum() - 2 * inputs['x'].sum()) < 1e-3 else 'the sum is off'\n",
        "utf-8",
    )
    for compare, score in (("elements", 25), ("unordered", 100), ("mine.py:sums", 100)):
        x, y, n = DOUBLING["args"]
        assignment = write_assignment(tmp_path, args=[x, y | {"compare": compare}, n])
        assert grade(assignment, backwards).score == score
        assert grade(assignment, twice("if (i < n) y[i] = 0;")).score == 0


def test_a_faulty_reference_is_the_assignments_fault(tmp_path):
    with pytest.raises(UsageError, match=r"reference fails at n=1: reference.cu:3: out-of-bounds"):
        grade(write_assignment(tmp_path, twice("y[i] = 2 * x[i];")), twice())


def test_shrinking_finds_the_smallest_failing_shape(tmp_path):
    assignment = write_assignment(tmp_path, groups=[{"name": "All", "points": 1, "shapes": [{"n": 1000}]}])
    source = twice("if (i < n) y[i] = 2 * x[threadIdx.x];")
    (found,) = grade(assignment, source, explain=True).findings
    assert (found.smallest, found.repeat) == ("n=65", ("--case", "n=65"))
    assert verdicts(grade(assignment, source, only="n=65")) == ["failed"]
