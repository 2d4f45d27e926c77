"""Code that uses a library is built or left open, and only its own mistakes are compile errors."""

import pytest
from msgspec.structs import replace

from grader.backends.records import ProgramCall
from grader.build import libraries
from grader.build.records import Recipe
from grader.build.workshop import Workshop
from tests.host.rig import Rig
from tests.intake.packing import written
from tests.support import run_grader

MAIN = "\nint main() { return 0; }\n"
HEADERS = (
    *(
        "cublasLt.h",
        "cublasXt.h",
        "cufftXt.h",
        "curand_mtgp32_host.h",
        "cusolverRf.h",
        "cudnn_ops.h",
        "npp.h",
    ),
    *("nvjpeg.h", "nvml.h", "nvtx3/nvtx3.hpp", "cupti.h", "helper_cuda.h", "sm_11_atomic_functions.h"),
)


def test_unused_headers_do_no_harm_and_bring_their_types(rig):
    includes = "".join(f"#include <{name}>\n" for name in HEADERS)
    assert rig.build({"a.cu": f"{includes}__half h; cuComplex c;{MAIN}", "b.cpp": includes}).findings == ()


def test_a_students_own_header_wins_over_a_stand_in(rig):
    build = rig.build(
        {"a.cu": "#include <helper_cuda.h>\nOwn own;" + MAIN, "helper_cuda.h": "struct Own {};"}
    )
    assert build.findings == ()


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        ("a.cu", '#include "given.h"', "cuBLAS"),
        ("a.cpp", "#include <cublas_v2.h>\nvoid f(cublasHandle_t handle) {}", "cuBLAS"),
        ("a.cu", "#include <cusolverDn.h>\ncublasFillMode_t mode;", "cuBLAS"),
        ("a.cu", "#define H <cufft.h>\n#include H\ncufftComplex c;", "cuFFT"),
        ("a.cu", "#include <npp.h>\nNpp8u pixel;", "NPP"),
        ("a.cu", "#include <helper_cuda.h>\nvoid f() { checkCudaErrors(cudaFree(0)); }", "helper_cuda.h"),
        ("a.cu", "#include <cutlass/gemm/device/gemm.h>", "cutlass/gemm"),
        ("a.cu", "#include <thrust/system/cuda/experimental/pinned_allocator.h>", "pinned_allocator.h"),
        ("a.cu", "#include <cub/version.cuh>\nnamespace cub {}\nusing T = cub::GridBarrier;", "GridBarrier"),
    ],
)
def test_what_the_grader_lacks_is_unsupported_by_name(rig, name, code, cause):
    given = {"given.h": "#include <cublas_v2.h>\nvoid f(cublasHandle_t handle);"} if "given" in code else {}
    (found,) = rig.build({name: code + MAIN}, provided=given).findings
    assert found.kind == "unsupported" and cause in found.message


@pytest.mark.parametrize(
    "code",
    [
        "#include <cublas_v2.h>\nint n = undeclared;",
        "#include <cublas_v2.h>\nint n = 1 +;\ncublasHandle_t handle;",
        "cublasHandle_t without_its_header;",
        "#include <stdoi.h>",
        '#include "forgotten.h"',
    ],
)
def test_the_students_own_mistake_is_a_compile_error(rig, code):
    assert [found.kind for found in rig.build({"a.cu": code + MAIN}).findings] == ["compile-error"]


def test_thrust_needs_no_header_that_another_release_implied(rig):
    code = (
        "#include <thrust/version.h>\nint main() { int a[] = {9, 4}; thrust::sort(a, a + 2); return a[0]; }"
    )
    assert rig.run(rig.build({"a.cu": code}), ProgramCall()).exit_status == 4


def test_an_installed_toolkit_serves_only_a_gpu(rig, tmp_path, monkeypatch):
    toolkit = written(tmp_path, {"include/curand_kernel.h": b"struct curandState {};\n"})
    code = {"a.cu": "#include <curand_kernel.h>\ncurandState state;" + MAIN}
    toolchain = rig.workshop.toolchain
    nvcc = replace(toolchain.nvcc, read=(*toolchain.nvcc.read, str(toolkit)))
    workshop = Workshop(replace(toolchain, nvcc=nvcc), rig.workshop.sandbox)
    emulated, with_gpu = Rig(workshop, None, None), Rig(workshop, None, "sm_80")
    monkeypatch.setattr(libraries, "system_toolkit", lambda _: None)
    without = emulated.build(code).findings
    assert [(found.kind, found.topic) for found in without] == [("unsupported", "cuRAND")]
    monkeypatch.setattr(libraries, "system_toolkit", lambda _: toolkit)
    assert emulated.build(code).findings == without
    assert with_gpu.build(code).gpu_binary


THREADS = """#include <omp.h>
#include <stdio.h>
int main() {
    int seen[3] = {};
    #pragma omp parallel num_threads(3)
    seen[omp_get_thread_num()] = 1;
    printf("%d", seen[0] + seen[1] + seen[2]);
}
"""
CLOCK = '#include <omp.h>\n#include <stdio.h>\nint main() { printf("%d", omp_get_wtime() > 0); }'


@pytest.mark.parametrize(
    ("name", "code", "printed"), [("a.cu", THREADS, "3"), ("a.cu", CLOCK, "1"), ("a.cpp", CLOCK, "1")]
)
def test_openmp_needs_no_flag(tmp_path, name, code, printed):
    finished = run_grader("run", name, cwd=written(tmp_path, {name: code.encode()}))
    assert (finished.returncode, finished.stdout) == (0, printed), finished.stderr


def test_run_reads_utf_16_and_a_header_named_by_a_macro(tmp_path):
    code = '#define H "m.h"\n#include H\nint main() { return ZERO; }'
    files = {"a.cpp": code.encode("utf-16"), "m.h": b"#define ZERO 0\n"}
    assert run_grader("run", "a.cpp", cwd=written(tmp_path, files)).returncode == 0


@pytest.mark.parametrize("flags", [["-I{}"], ["-I", "{}"], ["-isystem={}"]])
def test_a_library_whose_folder_the_flags_name_gets_no_stand_in(tmp_path, flags):
    (tmp_path / "curand_kernel.h").touch()
    sources = {"a.cu": b"#include <curand_kernel.h>\n#include <cublas_v2.h>\n"}
    recipe = Recipe(sources, ("a.cu",), flags=tuple(flag.format(tmp_path) for flag in flags))
    assert list(libraries.stand_ins(recipe)) == ["cublas_v2.h"]
