"""What both backends do with a kernel's arguments, before and after the launch."""

from collections.abc import Mapping

import numpy as np

from grader.backends.records import Argument, Array, Record, Scalar, Values, poison
from grader.backends.wire import raw
from grader.findings import Finding
from grader.spec.types import lay_out

PRINTED_BYTES = 4096
"""How much of a kernel's or a function's printing is kept."""


def pack(arguments: tuple[Argument, ...], addresses: Mapping[str, int]) -> bytes:
    """The kernel's parameter block, laid out as the C compiler would."""

    def encode(leaf: Scalar | Array) -> bytes:
        if isinstance(leaf, Array):
            return np.uint64(addresses[leaf.name]).tobytes()
        return np.array(leaf.value, leaf.dtype).tobytes()

    block = bytearray()
    for argument in arguments:
        if isinstance(argument, Array) and argument.memory == "constant":
            continue
        members = [encode(leaf) for leaf in (argument.fields if isinstance(argument, Record) else [argument])]
        offsets, size = lay_out([len(member) for member in members])
        start = len(block) + -len(block) % max(map(len, members))
        block += bytes(start + size - len(block))
        for offset, member in zip(offsets, members, strict=True):
            block[start + offset : start + offset + len(member)] = member
    return bytes(block)


def starting_values(array: Array) -> Values:
    if array.start is not None:
        return array.start
    return np.broadcast_to(poison(array.dtype), array.shape)


def element_name(name: str, shape: tuple[int, ...], flat_index: int) -> str:
    return name + "".join(f"[{index}]" for index in np.unravel_index(flat_index, shape))


def modified_input(array: Array, after: Values, first_element: int = 0) -> Finding | None:
    """`after` holds the input's elements from `first_element` on."""
    before = starting_values(array).reshape(-1)[first_element : first_element + after.size]
    changed = raw(before) != raw(after)
    if not changed.any():
        return None
    index = int(changed.argmax()) // after.itemsize
    element = element_name(array.name, array.shape, first_element + index)
    return Finding(
        "input-modified",
        f"{array.name} is an input, but {element} was changed from {before[index]} to {after.flat[index]}",
        hint="The caller may need its input again. Is an output index or pointer mixed up with an input's?",
        topic=array.name,
    )


def overrun(array: Array, index: int, act: str, file: str | None = None) -> Finding:
    count = int(np.prod(array.shape))
    extents = f" ({' x '.join(map(str, array.shape))})" if len(array.shape) > 1 else ""
    return Finding(
        "out-of-bounds",
        f"{act} {array.name}[{index}], but {array.name} has {count} element{'s' * (count != 1)}{extents}",
        file=file,
        hint="The caller's array is exactly that large. Is a size rounded up, or taken from another array?",
        topic=array.name,
    )


def missing_constant(array: Array) -> Finding:
    extents = "".join(f"[{extent}]" for extent in array.shape)
    message = f"there is no __constant__ variable named {array.name} with room for {array.name}{extents}"
    return Finding("wrong-signature", message, topic=array.name)
