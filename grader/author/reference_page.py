"""The JSON Schema and the spec's reference page, both from the models and the text under their fields.

`python -m grader.author.reference_page docs` writes them.
"""

import ast
import inspect
import json
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect as types

from grader import metrics
from grader.author.examples import Expected
from grader.counters import HostCounts
from grader.spec import sizes
from grader.spec.expressions import FUNCTIONS
from grader.spec.models import Spec
from grader.spec.types import DTYPES

SCHEMA_FILE = "assignment.schema.json"
_WORDS = {
    types.StrType: "text",
    types.IntType: "integer",
    types.FloatType: "number",
    types.BoolType: "true or false",
}
_PAGE = """\
# The spec

Every key of `assignment.yaml`. [Writing an assignment](authors.md) shows how they fit together. This page and
[the JSON Schema]({schema}) are generated from `grader/spec/models.py` by
`python -m grader.author.reference_page docs`.

Paths are relative to the spec. An *expression* is a number, or Python arithmetic over dimensions, defines and
params: `+ - * / // % ** <<`, comparisons, `and`, `or`, `not`, `a if c else b`, and the functions
{functions}. `/` does not round, so write `ceil(n / 16)`.
Inside `[...]` or `{{...}}`, put quotes around an expression that holds a comma.

A value is read as its key asks, whatever it looks like:

| Where a key takes | Written | Read as |
|---|---|---|
| text or a name | `no`, `1.10`, `010`, `1:2`, `2025-01-31` | just that text |
| a number or an expression | `010`, `1e3`, `1_000`, `0x10` | 10, 1000, 1000, 16 |
| true or false | `true`, `yes`, `on`; `false`, `no`, `off` | true; false |

A key given twice is refused, and so is `[1,024]`. `1:2` is a number only as a question's `answer`.
A `#` after a space starts a comment, so put quotes around text that holds one.

The types of scalars and elements are {types}.

{models}
## Limits

A case past one of these, in the spec or in `--case`, is refused before anything is allocated.

| What | At most |
|---|---|
| All the arrays of a case | {sizes.MAX_EMULATED_GIB} GiB |
| The same in a `gpu_only` group or a sweep | {sizes.MAX_GPU_GIB} GiB |
| A dimension | `2 ** {sizes.MAX_DIMENSION_BITS}` |
| The cases of a group | {sizes.MAX_CASES_PER_GROUP:,} |

## Counters

Requirements and questions may use these names. The emulator measures them over all the launches of a case,
except those with which a library only fills memory.

Loads and stores count elements, so a thread's `float4` is four. Requests, branches, barriers and instructions
count one for each warp. A sector is 32 bytes, and a fused multiply-add is two flops.

{counters}.

These take an array's name, as in `loads(A)`: {per_array}.
"""


def _models(kind: types.Type, found: dict[type, types.StructType]) -> dict[type, types.StructType]:
    """In the order in which a reader meets them."""
    if isinstance(kind, types.StructType):
        if kind.cls not in found:
            found[kind.cls] = kind
            for field in kind.fields:
                _models(field.type, found)
    else:
        for name in ("type", "item_type", "value_type"):
            if hasattr(kind, name):
                _models(getattr(kind, name), found)
        for member in getattr(kind, "types", ()):
            _models(member, found)
    return found


def _field_texts(model: type) -> dict[str, str]:
    texts = {}
    for owner in (it for it in reversed(model.__mro__) if it.__module__.startswith("grader.")):
        definition = ast.parse(inspect.getsource(owner)).body[0]
        assert isinstance(definition, ast.ClassDef)
        for field, below in pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                texts[ast.unparse(field.target)] = " ".join(ast.literal_eval(below.value).split())
    return texts


def schema() -> str:
    document: dict[str, Any] = msgspec.json.schema(Spec)
    for model in _models(types.type_info(Spec), {}):
        for name, text in _field_texts(model).items():
            document["$defs"][model.__name__]["properties"][name]["description"] = text
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | document, indent=1) + "\n"


def _in_words(kind: types.Type) -> str:
    match kind:
        case types.UnionType(types=members):
            words = [_in_words(member) for member in members if not isinstance(member, types.NoneType)]
            if {"integer", "number", "text"} <= set(words):
                words = ["expression", *(it for it in words if it not in ("integer", "number", "text"))]
            return " or ".join(word for word in words if word != "integer" or "number" not in words)
        case types.Metadata():
            return "text"
        case types.LiteralType(values=values):
            return _listed(values) if len(values) < 10 else "[kind of finding](grading.md#resultjson)"
        case types.ListType(item_type=item):
            return f"[{_in_words(item)}, ...]"
        case types.DictType(key_type=key, value_type=value):
            return f"{{{'name' if isinstance(key, types.StrType) else _in_words(key)}: {_in_words(value)}}}"
        case types.StructType(cls=model):
            return f"[{model.__name__}](#{model.__name__.lower()})"
    return _WORDS[type(kind)]


def _listed(names: Any) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _section(kind: types.StructType, shown: dict[type, types.StructType]) -> Iterator[str]:
    base = next((it for it in kind.cls.__mro__[1:] if it in shown), None)
    inherited = [field.name for field in shown[base].fields] if base else []
    also = f" It also has the keys of a {_in_words(shown[base])}." if base else ""
    yield f"## {kind.cls.__name__}\n\n{inspect.getdoc(kind.cls)}{also}\n"
    yield "| Key | Value | Default | Meaning |\n|---|---|---|---|"
    texts = _field_texts(kind.cls)
    for field in (it for it in kind.fields if it.name not in inherited):
        has_default = field.default not in (msgspec.NODEFAULT, None)
        default = (
            f"`{json.dumps(field.default).strip(chr(34))}`" if has_default and field.default != "" else ""
        )
        cells = (f"`{field.name}`", _in_words(field.type), "required" if field.required else default)
        yield f"| {' | '.join(cells)} | {texts[field.name].replace('|', chr(92) + '|')} |"
    yield ""


def page() -> str:
    found = _models(types.type_info(Expected), _models(types.type_info(Spec), {}))
    first = ("Spec", "Part", "Arg", "Group", "Selection")
    ordered = sorted(found, key=lambda it: first.index(it.__name__) if it.__name__ in first else len(first))
    return _PAGE.format(
        schema=SCHEMA_FILE,
        sizes=sizes,
        functions=_listed(FUNCTIONS),
        types=_listed(DTYPES),
        models="\n".join(line for model in ordered for line in _section(found[model], found)),
        counters=_listed(metrics.measure((), HostCounts())),
        per_array=_listed(metrics.per_array(())),
    )


if __name__ == "__main__":
    Path(sys.argv[1], "spec.md").write_text(page(), "utf-8")
    Path(sys.argv[1], SCHEMA_FILE).write_text(schema(), "utf-8")
