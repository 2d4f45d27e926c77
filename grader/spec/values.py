"""From YAML's nodes to plain values. The key decides what a scalar is, and not the look of it.

YAML 1.1 goes by the look: 010 is 8, 1:2 is 62, `no` is false, 1.10 is 1.1 and 2025-01-01 is a date.
"""

import re
from itertools import pairwise
from typing import Any

import yaml
from msgspec import inspect

from grader.spec.base import AS_WRITTEN
from grader.spec.problems import KeyPath, SpecProblem, demand

TAGS = tuple(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map"))
Kinds = list[inspect.Type]
TEXT: Kinds = [inspect.StrType()]

_UNQUOTED = "unquoted"
_NOTHING = ("", "~", "null", "Null", "NULL")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DIGITS = r"[0-9][0-9_]{0,99}"
_DECIMAL = re.compile(rf"[-+]?{_DIGITS}")
_PREFIXED = re.compile(r"[-+]?0(x[0-9a-fA-F][0-9a-fA-F_]{0,99}|o[0-7][0-7_]{0,99}|b[01][01_]{0,99})")
_FRACTION = re.compile(rf"[-+]?({_DIGITS}\.?[0-9_]*|\.{_DIGITS})([eE][-+]?[0-9]+)?")
_INFINITY = re.compile(r"[-+]?\.(inf|Inf|INF)")


class Composer(yaml.CBaseLoader):
    """Makes nodes, and only marks which scalars have neither quotes nor a tag."""

    yaml_implicit_resolvers = {None: [(_UNQUOTED, re.compile(""))]}


def alternatives(kind: inspect.Type) -> Kinds:
    if isinstance(kind, inspect.UnionType):
        return [option for member in kind.types for option in alternatives(member)]
    return [kind]


def inside(kinds: Kinds, key: object) -> Kinds:
    """The types that the value at this key or position may have."""
    found: Kinds = []
    for kind in kinds:
        if isinstance(kind, inspect.StructType):
            found += [field.type for field in kind.fields if field.name == key]
        elif isinstance(kind, inspect.DictType):
            found.append(kind.value_type)
        elif isinstance(kind, inspect.ListType):
            found.append(kind.item_type)
    return [option for kind in found for option in alternatives(kind)]


def key_kinds(kinds: Kinds) -> Kinds:
    return [kind.key_type for kind in kinds if isinstance(kind, inspect.DictType)]


def read(node: yaml.Node, kinds: Kinds, path: KeyPath = ()) -> Any:
    """What fits none of `kinds` is left as text, for the model to refuse."""
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, kinds, path)
    if isinstance(node, yaml.SequenceNode):
        _refuse_thousands(node.value, path)
        return [read(item, inside(kinds, at), (*path, at)) for at, item in enumerate(node.value)]
    return node.value if node.tag == TAGS[0] else _scalar(node.value, kinds)


def _mapping(node: yaml.MappingNode, kinds: Kinds, path: KeyPath) -> dict[Any, Any]:
    merged: dict[Any, Any] = {}
    own: dict[Any, Any] = {}
    for name, value in node.value:
        demand(isinstance(name, yaml.ScalarNode), path, "a key is a name. Put quotes around text in {...}.")
        if (name.tag, name.value) == (_UNQUOTED, "<<"):
            for source in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                demand(isinstance(source, yaml.MappingNode), (*path, "<<"), "only keys can be merged.")
                merged |= _mapping(source, kinds, (*path, "<<"))
            continue
        key = _scalar(name.value, key_kinds(kinds) or TEXT)
        demand(key not in own, (*path, name.value), "an earlier key has the same value. Keep one.")
        own[key] = read(value, inside(kinds, key), (*path, name.value))
    return merged | own


def _refuse_thousands(items: list[yaml.Node], path: KeyPath) -> None:
    for at, (left, right) in enumerate(pairwise(items)):
        touching = right.start_mark.index == left.end_mark.index + 1
        if touching and re.fullmatch(r"[0-9]{1,3},0[0-9]{2}", both := f"{left.value},{right.value}"):
            raise SpecProblem((*path, at), f"{both} would be two numbers. Leave the comma out.")


def _scalar(text: str, kinds: Kinds) -> object:
    def may_be(*types: type) -> bool:
        return any(isinstance(kind, types) for kind in kinds)

    if any(isinstance(kind, inspect.Metadata) and kind.extra == AS_WRITTEN.extra for kind in kinds):
        return text
    if text in _NOTHING and (not text or may_be(inspect.NoneType) or not may_be(inspect.StrType)):
        return None
    if may_be(inspect.BoolType):
        return _TRUTHS.get(text.lower(), text)
    choices = [value for kind in kinds if isinstance(kind, inspect.LiteralType) for value in kind.values]
    if may_be(inspect.IntType, inspect.FloatType) or any(isinstance(value, int) for value in choices):
        return _number(text)
    return text


def _number(text: str) -> int | float | str:
    digits = text.replace("_", "")
    if _DECIMAL.fullmatch(text):
        return int(digits)
    if _PREFIXED.fullmatch(text):
        return int(digits, 0)
    if _INFINITY.fullmatch(text):
        return float(text.replace(".", ""))
    if text in (".nan", ".NaN", ".NAN"):
        return float("nan")
    return float(digits) if _FRACTION.fullmatch(text) else text
