"""The libraries and features that the stand-in runtime lacks, known by the names that code uses."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from grader.build.toolchain import Toolchain
from grader.findings import Finding

SYSTEM_TOOLKIT = Path("/usr/local/cuda")


class Library(Struct, frozen=True):
    title: str
    names: str
    """A pattern for the start of its functions, types and constants."""
    headers: tuple[str, ...] = ()
    link: str | None = None


LIBRARIES = (
    Library("cuBLAS", "cublas|CUBLAS_", ("cublas.h", "cublas_v2.h", "cublas_api.h"), "cublas"),
    Library("cuRAND", "curand|CURAND_", ("curand.h", "curand_kernel.h"), "curand"),
    Library("cuFFT", "cufft|CUFFT_", ("cufft.h",), "cufft"),
    Library("cuSPARSE", "cusparse|CUSPARSE_", ("cusparse.h", "cusparse_v2.h"), "cusparse"),
    Library("cuSOLVER", "cusolver|CUSOLVER_", ("cusolverDn.h", "cusolverSp.h"), "cusolver"),
    Library("cuDNN", "cudnn|CUDNN_", ("cudnn.h",), "cudnn"),
    Library("NCCL", "nccl[A-Z]", ("nccl.h",), "nccl"),
    Library("NVRTC", "nvrtc[A-Z]", ("nvrtc.h",), "nvrtc"),
    Library("NVTX", "nvtx[A-Z]", ("nvToolsExt.h", "nvtx3/nvToolsExt.h")),
    Library("the CUDA driver API", "cu[A-Z]", link="cuda"),
)

_UNBUILDABLE = {
    r"requires separate compilation mode": "a launch from device code (dynamic parallelism)",
    r'texture"? is not a template|cudaBindTexture': "a texture reference, which CUDA 12 removed,",
}


def empty_headers() -> dict[str, bytes]:
    """They let a file include a library that it never uses. Code relies on what the real ones bring along."""
    usual = b"".join(b"#include <%s.h>\n" % name for name in (b"math", b"stdio", b"stdlib", b"string"))
    headers = {header: usual for library in LIBRARIES for header in library.headers}
    profiler = b'extern "C" cudaError_t cudaProfilerStart(), cudaProfilerStop();\n'
    return headers | {"cuda_profiler_api.h": b"#include <cuda_runtime.h>\n" + profiler}


def system_toolkit(toolchain: Toolchain) -> Path | None:
    """A full toolkit of the same release, which has the libraries that the packaged nvcc does not."""
    matches = (SYSTEM_TOOLKIT / "lib64" / f"libcudart.so.{toolchain.nvcc.major}").exists()
    return SYSTEM_TOOLKIT.resolve() if matches else None


def library_in(failure: Finding, texts: Iterable[bytes]) -> Library | None:
    """The included library whose names the compiler did not know."""
    code = b"\n".join(texts)
    for library in LIBRARIES:
        is_included = any(header.encode() in code for header in library.headers)
        if is_included and re.search(rf"""["'](?:{library.names})""", failure.message):
            return library
    return None


def library_of(symbol: str) -> Library | None:
    return next((library for library in LIBRARIES if re.match(library.names, symbol)), None)


def unbuildable_feature(failure: Finding) -> str | None:
    return next((name for words, name in _UNBUILDABLE.items() if re.search(words, failure.message)), None)


def unsupported(what: str, file: str | None, line: int | None) -> Finding:
    return Finding(
        "unsupported",
        f"{what} is not supported by the emulator",
        file=file,
        line=line,
        hint="This says nothing about whether the code is right.",
        topic=what,
    )
