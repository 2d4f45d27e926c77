"""Saves compile time on kernels that are plain enough to tell that the result will be the same."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.build.records import Recipe

PLAIN_HEADERS = {
    *("cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h"),
    *("assert.h", "float.h", "limits.h", "math.h", "stddef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h"),
    *("cassert", "cfloat", "climits", "cmath", "cstddef", "cstdint", "cstdio", "cstdlib", "cstring"),
}
WITHOUT_SPECIAL_FUNCTIONS = "-D_GLIBCXX_BITS_SPECFUN_H"
"""nvcc always includes <cmath>. Its Bessel functions and the like, all in `std`, are a quarter of a build."""

_INCLUDE = re.compile(rb'#\s*include[ \t]*(?:[<"]([^>"\n]*)[>"])?')
_HIDES_NAMES = re.compile(rb"\bstd\b|__gnu|__STDCPP|_GLIBCXX|##|%:|\w\\\s*\n|#\s*/")


def shortened(recipe: Recipe, kernel: str, usual_defines: Mapping[str, int]) -> Recipe:
    """A define that the code never mentions gets its usual value, so that one build serves all its values."""
    files = {**recipe.sources, **recipe.provided}
    text = b"\n".join([*recipe.sources.values(), *recipe.provided.values(), kernel.encode()])
    known = PLAIN_HEADERS | {PurePosixPath(name).name for name in files}
    included = {name.decode(errors="replace") for name in _INCLUDE.findall(text)}
    if recipe.flags or _HIDES_NAMES.search(text) or not included <= known:
        return recipe
    defines = {
        name: value if name.encode() in text else usual_defines.get(name, value)
        for name, value in recipe.defines.items()
    }
    return replace(recipe, defines=defines, flags=(WITHOUT_SPECIAL_FUNCTIONS,))
