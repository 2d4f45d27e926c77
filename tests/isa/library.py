"""Calls into the CUDA math library and its intrinsics, each as a kernel with the layout of `Case.kernel`."""

import numpy as np

from tests.isa import inputs

_BOTH_PRECISIONS = {
    "a": "sqrt rsqrt cbrt rcbrt exp exp2 exp10 expm1 log log2 log10 log1p logb sin cos tan sinpi cospi "
    "asin acos atan sinh cosh tanh asinh acosh atanh erf erfc erfinv erfcinv erfcx normcdf normcdfinv "
    "tgamma lgamma j0 j1 y0 y1 cyl_bessel_i0 floor ceil trunc round rint nearbyint fabs",
    "a,b": "pow atan2 hypot rhypot fmod remainder fmin fmax fdim copysign nextafter",
    "a,b,c": "fma norm3d",
}
_TYPES = {"f32": "float", "f64": "double", "f16": "__half", "bf16": "__nv_bfloat16", "f16x2": "__half2"}
_TYPES |= {"u32": "unsigned", "s32": "int", "u64": "unsigned long long", "s64": "long long"}


def _calls(result, source, arguments, names, suffix=""):
    return [f"{result} {source} {name}{suffix}({arguments})" for name in names.split()]


CALLS = [
    *(call for args, names in _BOTH_PRECISIONS.items() for call in _calls("f32", "f32", args, names, "f")),
    *(call for args, names in _BOTH_PRECISIONS.items() for call in _calls("f64", "f64", args, names)),
    *_calls("f32", "f32", "a", "__expf __exp10f __saturatef __frsqrt_rn __frcp_rd __fsqrt_ru"),
    *_calls("f32", "f32", "a,b", "__fdividef __fadd_rz __fmul_ru __fdiv_rd"),
    *_calls("f64", "f64", "a,b", "__dadd_rz __dmul_ru __ddiv_rd"),
    *(f"{t} {t} {call}" for t in ("f32", "f64") for call in ("ldexp(a,-130)", "a/b", "a<b?a:-b")),
    *(
        call
        for t in ("f32", "f64")
        for call in _calls("s64", t, "a", "llround llrint ilogb isnan isinf isfinite")
    ),
    *_calls("f16", "f16", "a", "hexp hlog hsqrt hrcp hsin hrint __habs __hneg"),
    *(call for t in ("f16", "bf16") for call in _calls(t, t, "a,b", "__hadd __hsub __hmul __hdiv __hmax")),
    *_calls("bf16", "f32", "a", "__float2bfloat16 __float2bfloat16_rd"),
    *_calls("f16", "f64", "a", "__double2half"),
    *_calls("f16x2", "f16x2", "a,b", "__hadd2 __hgt2 __lows2half2"),
    *_calls("u32", "u32", "a", "__popc __clz __ffs __brev __vabs4 __vnegss2"),
    *_calls("u32", "u32", "a,b", "__umulhi __mul24 __rhadd __vadd4 __vsubss4 __vaddus2 __vavgs4 __vavgu2"),
    *_calls("u32", "u32", "a,b", "__vabsdiffu4 __vabsdiffs4 __vabsdiffu2 __vsadu4 __vsads4 __vsads2"),
    *_calls("u32", "u32", "a,b", "__vcmpgtu4 __vseteq2 __vmaxs4 __vminu2 __vhaddu4"),
    *_calls("u32", "u32", "a,b,c", "__byte_perm __funnelshift_l __usad __dp4a __vimax3_s32"),
    *_calls("u64", "u64", "a,b", "__umul64hi __mul64hi"),
    *_calls("f32", "f32", "a", "__logf __log2f __sinf __cosf"),
    "u64 u64 ((unsigned __int128)a*b+c)/(c|1)",
    *(f"{t} {t} a{sign}(b>0?b:7)" for t in ("s32", "u64") for sign in "/%"),
]

_HEADER = """#include <cuda_bf16.h>
#include <cuda_fp16.h>
using Slot = unsigned long long;
#define CALL(name, Result, Source, expression) extern "C" __global__ void name(Slot* in, Slot* out) { \\
  int i = blockIdx.x * 32 + threadIdx.x, n = gridDim.x * 32; \\
  Source a = *(Source*)(in + i), b = *(Source*)(in + n + i), c = *(Source*)(in + 2 * n + i); \\
  *(Result*)(out + i) = expression; }
"""


def source():
    rows = (call.split(" ", 2) for call in CALLS)
    return _HEADER + "".join(
        f"CALL(k{i}, {_TYPES[result]}, {_TYPES[kind]}, ({text}))\n"
        for i, (result, kind, text) in enumerate(rows)
    )


def arguments(call, count):
    """Every edge value in a call of one argument, and their pairs in the others."""
    columns = np.array([inputs.column(call.split()[1], i, count + 256) for i in range(3)])
    return np.ascontiguousarray(columns[:, 240 : 240 + count] if call.endswith("(a)") else columns[:, :count])
