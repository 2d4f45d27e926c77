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
_THRUST_NAME = re.compile(r'namespace "thrust" has no member(?: class)? "(\w+)"')
_DECLARED_IN_THRUST = {
    "copy.h": r"copy(?:_if|_n)?",
    "count.h": r"count(?:_if)?",
    "execution_policy.h": "device|host|seq",
    "extrema.h": r"(?:min|max|minmax)_element",
    "fill.h": r"fill(?:_n)?",
    "functional.h": "plus|minus|multiplies|maximum|minimum|equal_to|less|greater",
    "generate.h": r"generate(?:_n)?",
    "host_vector.h": "host_vector",
    "iterator/constant_iterator.h": "(?:make_)?constant_iterator",
    "iterator/counting_iterator.h": "(?:make_)?counting_iterator",
    "iterator/zip_iterator.h": "(?:make_)?zip_iterator",
    "pair.h": "(?:make_)?pair",
    "reduce.h": "reduce(?:_by_key)?",
    "scan.h": "(?:in|ex)clusive_scan(?:_by_key)?",
    "sequence.h": "sequence",
    "sort.h": "(?:stable_)?sort(?:_by_key)?",
    "transform.h": "transform",
    "tuple.h": "(?:make_)?tuple|get|tie",
}


def implied_headers(output: str) -> list[str]:
    """Those that declare names which the compiler missed."""
    missed = {"".join(groups) for groups in _UNDECLARED.findall(output)}
    headers = _declaring(_DECLARED_IN, missed)
    headers += (f"thrust/{it}" for it in _declaring(_DECLARED_IN_THRUST, set(_THRUST_NAME.findall(output))))
    return headers + [OLDER_CCCL] * bool(_REMOVED_FROM_CCCL.search(output))


def _declaring(table: dict[str, str], missed: set[str]) -> list[str]:
    return [header for header, names in table.items() if any(re.fullmatch(names, name) for name in missed)]
