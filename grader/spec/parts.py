"""Facts that follow from a part's keys."""

from typing import Any

from msgspec.structs import replace

from grader.spec.base import Expression
from grader.spec.expressions import names_in
from grader.spec.models import Arg, Data, Distribution, Group, Part, Selection, Spec

ONLY_PART = ""
"""The name of the part of a spec that has no `parts`."""
ENTRIES = ("kernel", "function", "program")


def listed(value: object) -> list[Any]:
    """Many keys take one value or a list of them."""
    return value if isinstance(value, list) else [value]


def leaves(args: list[Arg]) -> list[Arg]:
    """Scalars and arrays, with a struct's members named `struct.member`."""
    flat = []
    for arg in args:
        flat += [replace(member, name=f"{arg.name}.{member.name}") for member in arg.fields] or [arg]
    return flat


def arrays(part: Part) -> list[Arg]:
    """A function's result counts as an array with no extents."""
    found = (leaf for leaf in leaves(part.args) if leaf.shape is not None or leaf.role == "result")
    return [replace(leaf, shape=leaf.shape or []) for leaf in found]


def scalars(part: Part) -> list[Arg]:
    return [leaf for leaf in leaves(part.args) if leaf.shape is None and leaf.role != "result"]


def value_of(scalar: Arg) -> Expression:
    return scalar.name.rpartition(".")[2] if scalar.value is None else scalar.value


def data_of(data: Distribution | Data | None) -> Data:
    return data if isinstance(data, Data) else Data(kind=data or "auto")


def dimensions(part: Part) -> list[str]:
    """In the order of the scalars that carry them, which is the order that students know."""
    used = [name for array in arrays(part) for extent in array.shape or [] for name in names_in(extent)]
    free = [name for name in [*used, *part.dims] if name not in part.defines and name not in part.params]
    carried = [name for scalar in scalars(part) for name in names_in(value_of(scalar)) if name in free]
    return list(dict.fromkeys([*carried, *free]))


def selections(group: Group) -> list[Selection]:
    return [group, *group.also]


def resolve_parts(spec: Spec, written: dict[str, set[str]]) -> dict[str, Part]:
    """`written` has the keys that each part sets itself."""
    top = Part(**{key: getattr(spec, key) for key in Part.__struct_fields__})
    if not spec.parts:
        return {ONLY_PART: top}
    resolved = {}
    for name, part in spec.parts.items():
        own = written[name] | (set(ENTRIES) if written[name] & set(ENTRIES) else set())
        resolved[name] = replace(top, **{key: getattr(part, key) for key in own})
    return resolved
