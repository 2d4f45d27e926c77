"""The libraries and features that the stand-in runtime lacks, known by the names that code uses."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from msgspec import Struct

from grader.build.diagnostics import first_error_in_full, missing_header
from grader.build.records import Recipe, include_folders
from grader.build.toolchain import Toolchain
from grader.findings import Finding
from grader.intake.includes import included_names, names_in_macros

SYSTEM_TOOLKIT = Path("/usr/local/cuda")


class Library(Struct, frozen=True):
    title: str
    names: str | None
    """A pattern for the start of its functions, types and constants. None if they follow no pattern."""
    headers: str
    """A pattern for their paths."""
    link: str | None = None
    brings: tuple[str, ...] = ()
    """What its headers include besides C's usual ones. Code relies on that."""


_NUMBERS = ("cuComplex.h", "cuda_fp16.h", "cuda_bf16.h")
LIBRARIES = (
    Library("cuBLASLt", "cublasLt|CUBLASLT_", r"cublasLt\.h", "cublasLt", _NUMBERS),
    Library("cuBLAS", "cublas|CUBLAS_", r"(cublas|nvblas)(_v2|_api|Xt|Mp|dx)?\.h(pp)?", "cublas", _NUMBERS),
    Library("cuRAND", "curand|CURAND_|skipahead|mtgp32", r"curand(dx|_\w+)?\.h(pp)?", "curand"),
    Library("cuFFT", "cufft|CUFFT_|fftwf?_|FFTW_", r"cufft(w|Xt|Mp|dx)?\.h(pp)?", "cufft", _NUMBERS[:1]),
    Library("cuSPARSE", "cusparse|CUSPARSE_", r"cusparse(_v2|Lt)?\.h", "cusparse", _NUMBERS[:2]),
    Library("cuSOLVER", "cusolver|CUSOLVER_|(syevj|gesvdj)Info", r"cusolver\w+\.h", "cusolver", _NUMBERS),
    Library("cuDNN", "cudnn|CUDNN_", r"cudnn(_\w+)?\.h", "cudnn"),
    Library("cuTENSOR", "cutensor|CUTENSOR_", r"cutensor(Mg)?\.h", "cutensor"),
    Library("cuFile", "cuFile|CUfile|CU_FILE_", r"cufile\.h", "cufile"),
    Library("NCCL", "nccl[A-Z]|NCCL_", r"nccl\.h", "nccl", _NUMBERS[1:]),
    Library("NPP", r"[Nn]pp(?:[is]?[A-Z]|\d)|NPP_", r"npp(core|defs|[is](_\w+)?)?\.h"),
    Library("nvJPEG", "nvjpeg|NVJPEG_", r"nvjpeg(2k)?\.h", "nvjpeg"),
    Library("NVML", "nvml[A-Z]|NVML_", r"nvml\.h", "nvidia-ml"),
    Library("NVRTC", "nvrtc[A-Z]|NVRTC_", r"nvrtc\.h", "nvrtc"),
    Library("NVTX", "nvtx[A-Z3]|NVTX3?_", r"nvtx3/\w+\.h(pp)?|nvToolsExt\w*\.h"),
    Library("CUPTI", "cupti|CUpti|CUPTI_", r"cupti(_\w+)?\.h", "cupti", ("cuda.h",)),
    Library("the CUDA driver API", "cu[A-Z]", r"cudaProfiler\.h", "cuda", ("cuda.h",)),
    Library(
        "a helper of NVIDIA's samples",
        None,
        r"helper_(cuda\w*|cusolver|functions|gl|image|math|string|timer)\.h|cutil(_inline\w*|_math)?\.h",
    ),
)

# What they declared is in <cuda_runtime.h>, if it is anywhere.
_RETIRED_HEADERS = re.compile(
    r"sm_1\d_\w+\.h|cuda_(texture|surface)_types\.h|(texture_fetch|surface)_functions\.h|"
    r"(math|device)_functions\.hpp|device_runtime_api\.h"
)
_PROFILER = "cuda_profiler_api.h"
# Some machines have these and others do not, so they get no stand-in.
_OTHER_HEADERS = re.compile(
    r"(thrust|cub|cuda|cooperative_groups|crt|nv|cutlass|cute|boost|eigen3?|opencv2?|gl|glfw|glm|glut|cl|"
    r"opencl|opengl|sdl\d?|sfml|x11|gsl|tbb|fmt|gtest|torch|aten|c10|pybind11|mach)/.+|"
    r"(cu(dss|statevec|tensornet|quantum)|nv(graph|jitlink|fatbin|shmemx?|comp|perf_\w+|ptxcompiler|vm)|"
    r"cudnn\w+|mpi|openacc|cblas|lapacke?|mkl\w*|fftw3|png|jpeglib|zlib|freeimage|python|"
    r"windows|conio|tchar|intrin|direct|io|process|crtdbg|sdkddkver)\.h(pp)?",
    re.IGNORECASE,
)
_UNBUILDABLE = {
    r"requires separate compilation mode": "a launch from device code (dynamic parallelism)",
    r'texture"? is not a template|cudaBindTexture': "a texture reference, which CUDA 12 removed,",
    r'surface"? is not a template|cudaBindSurface': "a surface reference, which CUDA 12 removed,",
}
# Their releases differ in what they hold, and in which header brings it.
_UNKNOWN_TEMPLATE = re.compile(r'namespace "((?:thrust|cub)(?:::\w+)*)" has no member(?: class)? "(\w+)"')
_UNKNOWN_NAME = re.compile(
    r"undefined|declared|does not name|has no member|incomplete|not a type|not a templ"
)


def stand_ins(recipe: Recipe) -> dict[str, bytes]:
    """Headers that declare nothing, so that a file can include a library that it never uses.

    They also hide the real ones, which only some machines have, unless the flags name their folder.
    """
    files = recipe.sources | recipe.provided
    written = [
        *(it for text in files.values() for it in included_names(text)),
        *names_in_macros(files.values()),
    ]
    headers = {}
    own = {PurePosixPath(name).name for name in files}
    for name in sorted(set(written) - own - files.keys()):
        if any(Path(folder, name).is_file() for folder in include_folders(recipe.flags)):
            continue
        if library := _library_with(name):
            headers[name] = _including(*library.brings)
        elif _RETIRED_HEADERS.fullmatch(name):
            headers[name] = _including()
        elif name == _PROFILER:
            headers[name] = (
                _including() + b'extern "C" cudaError_t cudaProfilerStart(), cudaProfilerStop();\n'
            )
    return headers


def real_ones(stand_ins: Iterable[str]) -> list[str]:
    """Those that stand for a library of the CUDA toolkit."""
    return [name for name in stand_ins if (library := _library_with(name)) and library.names]


def _including(*headers: str) -> bytes:
    """A part with only C++ files has none of CUDA's headers."""
    names = ("math.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", "cuda_runtime.h", *headers)
    return "".join(f"#if __has_include(<{name}>)\n#include <{name}>\n#endif\n" for name in names).encode()


def _library_with(header: str) -> Library | None:
    return next((library for library in LIBRARIES if re.fullmatch(library.headers, header)), None)


def system_toolkit(toolchain: Toolchain) -> Path | None:
    """A full toolkit of the same release, which has the libraries that the packaged nvcc does not."""
    matches = (SYSTEM_TOOLKIT / "lib64" / f"libcudart.so.{toolchain.nvcc.major}").exists()
    return SYSTEM_TOOLKIT.resolve() if matches else None


def lacking(failure: Finding, output: str, stand_ins: Iterable[str]) -> str | None:
    """What the grader does not provide, if that may be why the code did not compile."""
    if header := missing_header(failure):
        return f"the header {header}" if _library_with(header) or _OTHER_HEADERS.fullmatch(header) else None
    if failure.kind != "compile-error":
        return None
    if template := _UNKNOWN_TEMPLATE.search(failure.message):
        return f"{template[1]}::{template[2]}, which this release's headers did not declare,"
    for pattern, feature in _UNBUILDABLE.items():
        if re.search(pattern, failure.message):
            return feature
    included = {name: library for name in stand_ins if (library := _library_with(name))}
    # One library's header includes another's, and any name that is unknown may have come with it.
    evidence = output if _UNKNOWN_NAME.search(failure.message) else first_error_in_full(output)
    words = re.findall(r"\w+", evidence) if included else ()
    for library in filter(None, map(library_of, dict.fromkeys(words))):
        if library.link != "cuda" or library in included.values():
            return library.title
    return next((f"{it.title} ({name})" for name, it in included.items() if not it.names), None)


def library_of(symbol: str) -> Library | None:
    return next((library for library in LIBRARIES if library.names and re.match(library.names, symbol)), None)


def unsupported(what: str, file: str | None, line: int | None) -> Finding:
    return Finding(
        "unsupported",
        f"{what} is not supported by the emulator",
        file=file,
        line=line,
        hint="This says nothing about whether the code is right.",
        topic=what,
    )
