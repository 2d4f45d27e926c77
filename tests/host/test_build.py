"""Real coursework builds unedited, and what does not is told why."""

import pytest

from grader.backends.records import ProgramCall
from grader.build.host import HostEntry
from grader.build.host.units import plain_flags
from grader.build.kernel import start_kernel_build
from grader.build.records import Recipe
from grader.spec.models import Arg
from tests.host.rig import ON_GPU, TWICE, twice_call

BODY = "{ for (int i = 0; i < n; i++) b[i] = 2 * a[i]; return n; }"


@pytest.mark.parametrize(
    "head",
    [
        "int twice(float* a, float* const __restrict__ b, unsigned n, const int& mode)",
        'extern "C" int twice(const float a[], float* b, int n, int mode)',
        "void twice(double) {}\nint\ntwice(const float* a, float* b, int n, int mode)",
    ],
)
def test_harmless_differences_in_a_signature_are_accepted(rig, head):
    execution = rig.run(rig.build({"f.cpp": head + BODY}, TWICE), twice_call(0, 2))
    assert execution.outputs["b"].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("head", "words"),
    [
        (
            "int Twice(const float* a, float* b, int n, int mode)",
            "no host function named twice: the code has Twice",
        ),
        (
            "int twice(const float* a, double* b, int n, int mode)",
            "(float const*, double*, int, int): parameter 2",
        ),
        ('extern "C" int twice(const float* a, float* b, int n)', "it has 3 parameters, not 4"),
        ("float twice(const float* a, float* b, int n, int mode)", "it returns float, not int"),
        ("static int twice(const float* a, float* b, int n, int mode)", "declared static"),
    ],
)
def test_another_signature_shows_what_was_found(rig, head, words):
    (found,) = rig.build({"f.cpp": head + BODY}, TWICE).findings
    assert found.kind == "wrong-signature"
    assert words in found.message
    assert "int twice(const float* a, float* b, int n, int mode)" in found.hint


def test_an_adapter_reaches_a_signature_that_a_spec_cannot_state(rig):
    adapter = "void twice(float**, int);\nint twice(const float* a, float* b, int n, int)"
    adapter += "{ twice(&b, n); return 1; }"
    entry = HostEntry("twice", TWICE.args, adapter="adapter.cpp")
    build = rig.build({"f.cpp": "void twice(float** b, int n) { **b = n; }"}, entry, {"adapter.cpp": adapter})
    assert rig.run(build, twice_call(0, 1)).outputs["b"].tolist() == [1]
    (found,) = rig.build({"f.cpp": "void twice(float*) {}"}, entry, {"adapter.cpp": adapter}).findings
    assert (found.kind, found.message) == ("wrong-signature", "there is no function twice(float**, int)")


def test_plain_cpp_has_no_cuda(rig):
    (found,) = rig.build({"host.cpp": "\n#include <cuda_runtime.h>\nint main() {}"}).findings
    assert (found.kind, found.file, found.line) == ("compile-error", "host.cpp", 2)


def test_an_undefined_function_has_the_line_of_its_use(rig):
    (found,) = rig.build({"a.cpp": "int helper(int);\nint main() {\nreturn helper(1); }"}).findings
    assert (found.kind, found.line) == ("compile-error", 3)
    assert "helper(int)" in found.message


def test_a_unit_that_another_includes_is_linked_once(rig):
    sources = {
        "lib.cpp": "int four() { return 4; }",
        "my main.cpp": '#include "lib.cpp"\nint main() { return four(); }',
    }
    assert rig.run(rig.build(sources), ProgramCall()).exit_status == 4


def test_parts_and_unused_macros_share_a_units_object(rig, monkeypatch):
    library = {"lib.cpp": "int twice(const float* a, float* b, int n, int mode) /* shared */" + BODY}
    rig.build(library, TWICE, defines={"TILE": 8})
    started, spawn = [], rig.workshop.spawn
    monkeypatch.setattr(rig.workshop, "spawn", lambda step: started.extend(step.recipe.units) or spawn(step))
    assert rig.build({**library, "main.cpp": "int main() {} // shared"}, defines={"TILE": 16}).program
    assert "lib.cpp" not in started


OLD_HABITS = """
#include <curand_kernel.h>
#include <cublas_v2.h>
#include <numeric>
#include <gold.h>
using namespace std;
const int BLOCK_SIZE = 4;
extern __device__ int triple(int);
__global__ void work(int* out) { *out = triple(BLOCK_SIZE); }
int reduce(int* a, int* b, unsigned n, unsigned threads) { return *a; }
int main() {
    int* out;
    cudaDeviceProp about;
    cudaGetDeviceProperties(&about, 0);
    cudaMallocManaged(&out, 4);
    cudaMemPrefetchAsync(out, 4, 0);
    cudaMemAdvise(out, 4, cudaMemAdviseSetReadMostly, 0);
    cudaMemLocation card = {cudaMemLocationTypeDevice, 0};
    cudaMemPrefetchAsync(out, 4, card, 0);
    cudaMemAdvise(out, 4, cudaMemAdviseSetReadMostly, card);
    work<<<1, 1>>>(out);
    cudaThreadSynchronize();
    int total = reduce(out, out, 1, 32) + gold() + (about.clockRate > 0);
    cudaFree(out);
    return total;
}
"""


def test_code_with_old_habits_runs_unedited(rig):
    sources = {"lab.cu": OLD_HABITS, "more.cu": "__device__ int triple(int x) { return 3 * x; }"}
    provided = {"gold.h": 'extern "C" int gold();', "gold.cpp": 'extern "C" int gold() { return 100; }'}
    build = rig.build(sources, provided=provided, link=("gold.cpp",), defines={"BLOCK_SIZE": 16})
    assert [(it.kind, it.severity, it.line) for it in build.findings] == [("requirement", "warning", 7)]
    execution = rig.run(build, ProgramCall())
    assert (execution.findings, execution.exit_status) == ((), 113)


def test_a_name_that_the_newer_library_also_has_is_the_students(rig):
    code = "#include <numeric>\nusing namespace std;\nint size = 3;\nint main() { return size; }"
    assert rig.run(rig.build({"a.cpp": code}), ProgramCall()).exit_status == 3


FORGETFUL = """#include <cstdio>
int main() {
    std::array<uint32_t, 3> values = {3, 1, 2};
    std::sort(values.begin(), values.end());
    assert(values[0] < std::numeric_limits<int>::max());
    std::stringstream text;
    text << std::setw(2) << std::accumulate(values.begin(), values.end(), 0);
    std::cout << text.str();
    return values[2];
}
"""
OLD_THRUST = """#include <cub/thread/thread_operators.cuh>
#include <thrust/functional.h>
struct twice : thrust::unary_function<int, int> { result_type operator()(int x) const { return 2 * x; } };
int main() { return cub::Sum()(twice()(thrust::identity<int>()(4)), cub::Max()(1, 2) * cub::Min()(3, 9)); }
"""


@pytest.mark.portable
@pytest.mark.parametrize("name", ["a.cu", "a.cpp"])
def test_headers_that_some_compilers_imply_are_implied_by_all(rig, name):
    execution = rig.run(rig.build({name: FORGETFUL}), ProgramCall())
    assert (execution.exit_status, execution.stdout) == (3, b" 6")


def test_an_undeclared_variable_is_not_taken_for_the_librarys(rig):
    code = "namespace std {}\nusing namespace std;\nint main() { count += 1; }"
    assert rig.build({"a.cu": code}).findings[0].message == 'identifier "count" is undefined'


def test_what_cuda_13_removed_from_thrust_and_cub_still_builds(rig):
    assert rig.run(rig.build({"a.cu": OLD_THRUST}), ProgramCall()).exit_status == 14


def test_a_kernel_file_gets_the_same_leniency(rig):
    code = b"#include <cublas_v2.h>\n__global__ void k() {}\nint main() { cudaThreadSynchronize(); }"
    assert start_kernel_build(rig.workshop, Recipe({"k.cu": code}, ("k.cu",))).result().findings == ()


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("#include <cublas_v2.h>\nint main() { cublasHandle_t h; cublasCreate(&h); }", "cuBLAS"),
        (
            "#include <cuda.h>\nint main() { cuInit(0); cudaGraph_t g; cudaGraphCreate(&g, 0); }",
            "cudaGraphCreate",
        ),
    ],
)
def test_what_the_runtime_lacks_is_unsupported_by_name(rig, code, name):
    build = rig.build({"a.cu": code})
    assert build.program is None
    assert {(found.kind, found.line) for found in build.findings} == {("unsupported", 2)}
    assert any(name in found.message for found in build.findings)


def test_what_only_the_set_aside_main_needs_does_not_matter(rig):
    code = "int missing();\nint main() { return missing(); }\nvoid idle(int) {}"
    assert rig.build({"a.cpp": code}, HostEntry("idle", [Arg(name="n", type="int")])).findings == ()


def test_nvccs_flags_are_sorted_out_for_plain_cpp():
    flags = ("-Xcompiler", "-O3,-Wall", "-Xptxas", "-O1", "--std=c++14", "-fmad=false", "-Xcompiler=-fopenmp")
    assert plain_flags(flags) == ["-O3", "-Wall", "-std=c++14", "-fopenmp"]


@ON_GPU
def test_a_library_that_the_emulator_lacks_runs_on_a_gpu(rig):
    build = rig.build({"a.cu": "#include <cuda.h>\nint main() { return 7 + cuInit(0); }"})
    assert build.program is None
    assert rig.run(build, ProgramCall()).exit_status == 7
