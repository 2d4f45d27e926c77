"""The bundled rules about method accept other right designs, and each refuses what it is there for."""

import pytest

from grader.intake import Submission
from grader.judge.grading import Judge
from grader.judge.options import Options
from grader.spec.loader import load_assignment
from tests.support import ROOT, grade

SEQUENTIAL = (ROOT / "submissions/reduce/sequential/reduce.cu").read_text("utf-8")
TREE = SEQUENTIAL[SEQUENTIAL.index("    // The upper half") : SEQUENTIAL.index("    if (tid == 0)")]

SHUFFLES = """
    int own = sums[tid];
    __syncthreads();
    for (int step = 16; step > 0; step /= 2) own += __shfl_down_sync(~0u, own, step);
    if (tid % 32 == 0) sums[tid / 32] = own;
    __syncthreads();
    if (tid == 0) for (int warp = 1; warp < blockDim.x / 32; ++warp) sums[0] += sums[warp];
"""
LAST_WARP_UNROLLED = """
    for (unsigned int half = blockDim.x / 2; half > 32; half /= 2) {
        if (tid < half) sums[tid] += sums[tid + half];
        __syncthreads();
    }
    volatile int* last = sums;
    if (tid < 32) for (int step = 32; step > 0; step /= 2) last[tid] += last[tid + step];
"""
ONE_THREAD = "if (tid == 0) for (int k = 1; k < blockDim.x; ++k) sums[0] += sums[k];\n"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (TREE, SHUFFLES, None),
        (TREE, LAST_WARP_UNROLLED, None),
        (TREE, ONE_THREAD, "not made as a tree"),
        ("extern __shared__ int sums[]", "__shared__ int sums[1024]", "dynamic shared memory only"),
    ],
    ids=["shuffles", "last warp unrolled", "one thread", "static"],
)
def test_designs_of_a_reduction(old, new, complaint):
    source = SEQUENTIAL.replace(old, new).encode()
    options = Options(backend="emulator", explain=False, only="reduce N=2048 threads_per_block=256")
    with Judge(load_assignment("reduce"), options) as judge:
        result = judge.grade(Submission(files={"reduce.cu": source}))
    errors = [found.message for found in result.findings if found.severity == "error"]
    assert [complaint in message for message in errors] == [True] if complaint else errors == []
    assert result.score == (0 if complaint else 15)


@pytest.mark.parametrize(
    ("old", "new", "kind", "at"),
    [
        ("n > 1; n = blocks_for(n)", "n > 1;", "timeout", "reduce_kernel<<<"),
        ("arr, bytes,", "arr, N,", "api-error", "cudaMemcpy(from"),
        ("bytes, cudaMemcpyHostToDevice", "bytes, cudaMemcpyDeviceToHost", "api-error", "cudaMemcpy(from"),
    ],
    ids=["endless passes", "size in elements", "wrong direction"],
)
def test_a_mistake_in_the_wrapper_comes_before_what_it_does_to_the_kernel(old, new, kind, at):
    source = SEQUENTIAL.replace("blocks_for(N) * sizeof(int)", "bytes").replace(old, new)
    options = Options(backend="emulator", explain=False, only="reduce N=2048 threads_per_block=256")
    with Judge(load_assignment("reduce"), options) as judge:
        first = judge.grade(Submission(files={"reduce.cu": source.encode()})).findings[0]
    assert (first.kind, first.severity) == (kind, "error") and at in source.splitlines()[first.line - 1]


def grade_changed(name, example, changes, **options):
    files = {path.name: path.read_text("utf-8") for path in (ROOT / "submissions" / name / example).iterdir()}
    for file, old, new in changes:
        assert old in files[file]
        files[file] = files[file].replace(old, new)
    with Judge(load_assignment(name), Options(backend="emulator", explain=False, **options)) as judge:
        return judge.grade(Submission(files={file: text.encode() for file, text in files.items()}))


@pytest.mark.parametrize(("ratio", "score"), [("2", 100), ("49/32", 100), ("3", 90)])
def test_an_answer_may_count_the_sources_accesses_or_the_optimised_ones(ratio, score):
    element = "P.elements[row * P.width + col]"
    answers = (ROOT / "submissions/matmul-simple/plain/answers.yaml").read_text("utf-8")
    changes = [
        ("matrixmul_kernel.cu", f"{element} = sum;", ""),
        ("matrixmul_kernel.cu", "float sum = 0.0f;", ""),
        ("matrixmul_kernel.cu", "sum +=", f"{element} +="),
        (
            "matrixmul.cu",
            "    MatrixMulKernel<<<",
            "    cudaMemset(Pd.elements, 0, 1024);\n    MatrixMulKernel<<<",
        ),
        ("answers.yaml", answers, f"loads: 16\nratio: {ratio}"),
    ]
    assert grade_changed("matmul-simple", "plain", changes).score == score


@pytest.mark.parametrize(
    ("printed", "message"),
    [
        ("ms", "the output has 0.002 where a time in milliseconds should be"),
        ("1.0", "the launch was not timed with CUDA events"),
    ],
)
def test_events_must_enclose_the_launch(printed, message):
    call = "    matmul(A, B, C, n, block_dim);\n"
    changes = [("task2.cu", f"    cudaEventRecord(start);\n{call}", f"{call}    cudaEventRecord(start);\n")]
    changes.append(("task2.cu", "- 1], ms)", f"- 1], {printed})"))
    result = grade_changed("matmul-dynamic", "tiled", changes, only="task2 n=32 block_dim=8")
    assert [found.message for found in result.findings] == [message]


TASK1 = (ROOT / "submissions/reduce/sequential/task1.cu").read_text("utf-8")
CALL = "    int sum = reduce(arr, N, threads_per_block);\n"
CHRONO = "double(clock() - began) / CLOCKS_PER_SEC * 1000"


@pytest.mark.parametrize(
    ("source", "score"),
    [
        (TASK1.replace("sum, ms)", "sum, float(int(ms)))"), 10),
        (TASK1.replace(CALL, f"clock_t began = clock();{CALL}").replace("sum, ms)", f"sum, {CHRONO})"), 10),
        (TASK1.replace("sum, ms)", "sum, ms / 1000)"), 0),
        (TASK1.replace(CALL, "").replace("    cudaEvent_t start", f"{CALL}    cudaEvent_t start"), 0),
    ],
    ids=["whole milliseconds", "another clock", "seconds", "events after the call"],
)
def test_the_printed_time_is_that_of_the_call_in_milliseconds(source, score):
    assert source != TASK1
    options = Options(backend="emulator", explain=False, only="task1 N=1024 threads_per_block=32")
    with Judge(load_assignment("reduce"), options) as judge:
        result = judge.grade(
            Submission(files={"reduce.cu": SEQUENTIAL.encode(), "task1.cu": source.encode()})
        )
    assert (result.score, [found.topic for found in result.findings]) == (score, [] if score else ["time"])


def test_thrusts_own_fill_is_not_among_the_students_threads():
    kernel = (
        (ROOT / "submissions/matvec-shared/one-block/matvec.cu")
        .read_text("utf-8")
        .partition("\nvoid matvec")[0]
    )
    wrapper = """
        void matvec(const float* A, const float* b, float* c, int n) {
            thrust::device_vector<float> d_A(A, A + n * n), d_b(b, b + n), d_c(n);
            matvec_kernel<<<1, n>>>(d_A.data().get(), d_b.data().get(), d_c.data().get(), n);
            thrust::copy(d_c.begin(), d_c.end(), c);
        }"""
    source = f"#include <thrust/device_vector.h>\n{kernel}{wrapper}"
    assert grade(load_assignment("matvec-shared"), source).score == 85  # All but the question.
