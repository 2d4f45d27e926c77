import pytest

from grader.build.records import Recipe
from grader.build.shortcuts import WITHOUT_SPECIAL_FUNCTIONS, shortened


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
    short = shortened(code, kernel, {"TILE": 16})
    assert (short.defines, short.flags) == ({"TILE": tile, "NDEBUG": 1}, (WITHOUT_SPECIAL_FUNCTIONS,))


@pytest.mark.parametrize(
    "text",
    ["std::min(a, b)", "using namespace std;", "# include <mma.h>", "#include HEADER", "TI##LE", "TI\\\nLE"],
)
def test_other_code_is_built_as_it_is(text):
    assert shortened(recipe(text), "k", {"TILE": 16}) == recipe(text)
