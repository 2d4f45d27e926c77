"""Saves compile time on kernels that are plain enough to tell that the result will be the same."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.build.bare import PLAIN_HEADERS, can_do_without_headers
from grader.build.records import Recipe
from grader.build.toolchain import Toolchain

WITHOUT_SPECIAL_FUNCTIONS = "-D_GLIBCXX_BITS_SPECFUN_H"
"""nvcc always includes <cmath>. Its Bessel functions and the like, all in `std`, are a quarter of a build."""

_INCLUDE = re.compile(rb'#\s*include[ \t]*(?:[<"]([^>"\n]*)[>"])?')
_HIDES_NAMES = re.compile(rb"\bstd\b|__gnu|__STDCPP|_GLIBCXX|##|%:|\w\\\s*\n|#\s*/")


def shortened(toolchain: Toolchain, recipe: Recipe, kernel: str, usual_defines: Mapping[str, int]) -> Recipe:
    """A define that the code never mentions gets its usual value, so that one build serves all its values."""
    own_names = {PurePosixPath(name).name for name in (*recipe.sources, *recipe.provided)}
    text = b"\n".join([*recipe.sources.values(), *recipe.provided.values(), kernel.encode()])
    included = {name.decode(errors="replace") for name in _INCLUDE.findall(text)}
    if recipe.flags or _HIDES_NAMES.search(text) or not included <= PLAIN_HEADERS | own_names:
        return recipe
    defines = {
        name: value if name.encode() in text else usual_defines.get(name, value)
        for name, value in recipe.defines.items()
    }
    # What runs on a GPU is always nvcc's ordinary build.
    may_be_bare = not recipe.gpu_arch and own_names.isdisjoint(PLAIN_HEADERS)
    bare = may_be_bare and can_do_without_headers(toolchain, text.decode(errors="replace"), defines)
    return replace(recipe, defines=defines, flags=(WITHOUT_SPECIAL_FUNCTIONS,), bare=bare)
