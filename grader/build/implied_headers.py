"""Headers that code may get without asking, through other headers, with one compiler but not the next."""

import re

OLDER_CCCL = "older_cccl.h"

_DECLARED_IN = {
    "cassert": "assert",
    "cstdint": r"u?int(?:8|16|32|64|ptr|max)_t|U?INT(?:8|16|32|64)_M(?:IN|AX)|SIZE_MAX",
    "cfloat": r"(?:FLT|DBL)_(?:MIN|MAX|EPSILON)",
    "algorithm": r"(?:stable_)?sort|(?:min|max|minmax|nth)_element|(?:all|any|none)_of|for_each|transform|"
    r"(?:find|count|copy|remove)(?:_if|_n)?|(?:fill|generate)(?:_n)?|reverse|shuffle|unique|equal|clamp",
    "array": "array",
    "cstring": r"mem(?:set|cpy|cmp|move)|str(?:len|n?cmp|n?cpy|cat|tok|error)",
    "functional": "function|bind",
    "iomanip": "setw|setprecision|setfill",
    "iostream": "cout|cerr|cin|endl",
    "limits": "numeric_limits",
    "memory": r"(?:unique|shared)_ptr|make_(?:unique|shared)",
    "numeric": "accumulate|iota|inner_product|partial_sum",
    "sstream": "[io]?stringstream",
    "stdexcept": "(?:runtime|logic)_error|invalid_argument|out_of_range",
    "string": "string|to_string|sto(?:i|l|ul|ull|f|d)",
    "vector": "vector",
}
# nvcc's front end, then gcc.
_UNDECLARED = re.compile(
    r'(?:identifier|namespace "std" has no member(?: class)?) "(\w+)"|error: (\w+) is not a template|'
    r'incomplete type "(?:const )?std::(?:__cxx11::)?(\w+)|'
    r"'(\w+)' (?:was not declared|does not name a type|is not a member of 'std'|in namespace 'std')|"
    r"'std::(\w+)[^']*' has (?:initializer but )?incomplete type"
)
_REMOVED_FROM_CCCL = re.compile(
    r'namespace "(?:thrust|cub)" has no member(?: class)? '
    r'"(?:unary_function|binary_function|identity|Sum|Difference|Max|Min|Equality|Inequality)"'
)


def implied_headers(output: str) -> list[str]:
    """Those that declare names which the compiler missed."""
    missed = {"".join(groups) for groups in _UNDECLARED.findall(output)}
    headers = [it for it, names in _DECLARED_IN.items() if any(re.fullmatch(names, name) for name in missed)]
    return headers + [OLDER_CCCL] * bool(_REMOVED_FROM_CCCL.search(output))
