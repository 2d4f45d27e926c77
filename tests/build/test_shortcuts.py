from pathlib import Path

import pytest
from msgspec.structs import replace

from grader.build.choice import find_toolchain
from grader.build.kernel import start_kernel_build
from grader.build.records import Recipe
from grader.build.shortcuts import WITHOUT_SPECIAL_FUNCTIONS, shortened, shortened_unit
from grader.build.workshop import Workshop
from grader.sandbox import Sandbox

PLAIN = """#include <cuda_runtime.h>
#include <stdio.h>
// At this time there is no call of min or printf.
struct __align__(8) Pair { float x, y; };
__constant__ float weights[4];
template <class Value> __device__ __forceinline__ Value least(Value a, Value b) { return a < b ? a : b; }
__global__ void __launch_bounds__(64) k(const float4* __restrict__ in, Pair* out, size_t count, double by) {
    extern __shared__ volatile float rest[];
    __shared__ Pair tile[TILE];
    dim3 size = blockDim;
    tile[threadIdx.x] = {in[blockIdx.x].w * weights[threadIdx.y], rest[count % warpSize] / size.x};
    __syncthreads();
#pragma unroll 2
    for (size_t i = 0; i < least<size_t>(count, TILE); i++) out[i] = {tile[i].y, float(tile[i].x / by)};
}
"""


def workshop():
    return Workshop(find_toolchain(Sandbox()), Sandbox())


def recipe(text, header=b""):
    return Recipe({"a.cu": text.encode(), "own.h": header}, ("a.cu",), defines={"TILE": 8, "NDEBUG": 1})


@pytest.mark.parametrize(
    ("code", "kernel", "tile"),
    [
        (recipe('#include <cstdio>\n#include "own.h"'), "k", 16),
        (recipe("float tile[TILE];"), "k", 8),
        (recipe("", b"float tile[TILE];"), "k", 8),
        (recipe(""), "k<TILE>", 8),
    ],
)
def test_a_define_keeps_its_value_wherever_it_could_matter(code, kernel, tile):
    short = shortened(workshop(), code, kernel, {"TILE": 16})
    assert (short.defines, short.flags) == ({"TILE": tile, "NDEBUG": 1}, (WITHOUT_SPECIAL_FUNCTIONS,))


@pytest.mark.parametrize(
    "text",
    ["std::min(a, b)", "using namespace std;", "# include <mma.h>", "#include HEADER", "TI##LE", "TI\\\nLE"],
)
def test_other_code_is_built_as_it_is(text):
    assert shortened(workshop(), recipe(text), "k", {"TILE": 16}) == recipe(text)
    assert shortened_unit(recipe("", text.encode())) == recipe("", text.encode())


@pytest.mark.parametrize(("flag", "is_short"), [("-O3", True), ("-DLEAST=std::min", False), ("-I..", False)])
def test_a_plain_host_file_is_shortened_unless_a_flag_could_matter(flag, is_short):
    short = shortened_unit(replace(recipe('#include <time.h>\n#include "own.h"'), flags=(flag,)))
    assert short.flags == (flag, *[WITHOUT_SPECIAL_FUNCTIONS] * is_short)


def build(code):
    return start_kernel_build(workshop(), code).result()


@pytest.mark.parametrize("gpu_arch", [None, pytest.param("sm_90", marks=pytest.mark.gpu)])
def test_a_build_without_headers_gives_the_same_ptx(gpu_arch):
    short = shortened(workshop(), replace(recipe(PLAIN), gpu_arch=gpu_arch), "k", {})
    without, full = (Path(build(it).ptx[0]) for it in (short, replace(short, bare=False, flags=())))
    assert without != Path(build(replace(short, bare=False)).ptx[0]), "it failed, and the full build stood in"
    assert (without.parent / "output").read_text("utf-8").strip() == ""
    assert short.bare and without.read_text("utf-8") == full.read_text("utf-8")


@pytest.mark.parametrize(
    "text",
    [
        "__device__ int min(int a, int b) { return a; }",
        "const int index = 3;",
        "const int cudaSuccess = 1;",
        "struct tm {};",
        "#ifndef M_PI\n#define M_PI 3\n#endif",
        "#if CUDART_VERSION > 11000\n#endif",
        "#ifdef UINT32_MAX\n#endif",
        "#define size 4\n#include <cuda.h>",
        'const char* a = "//"; const int y1 = 0;',
    ],
)
def test_code_whose_meaning_the_headers_could_change_gets_them(text):
    assert not shortened(workshop(), recipe(text), "k", {}).bare


def test_a_build_that_fails_without_headers_is_made_with_them():
    short = shortened(workshop(), recipe("__global__ void k() {}\nvoid run() { k<<<1, 1>>>(); }"), "k", {})
    assert short.bare and build(short).findings == ()


@pytest.mark.parametrize("opening", ["/* ", '\\"'])
def test_a_large_file_of_unclosed_comments_or_strings_is_read_to_its_end(opening):
    assert not shortened(workshop(), recipe('int index;\n"\n' + opening * 1_000_000), "k", {}).bare
