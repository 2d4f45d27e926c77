"""Reads the arguments and outputs of a function that the student's own program called."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from grader.backends.host.channel import BadAddress
from grader.backends.records import Array, Values
from grader.backends.wire import raw
from grader.build.host.records import Manifest
from grader.spec.expressions import ExpressionError, whole
from grader.spec.models import Arg
from grader.spec.types import DTYPES

Reader = Callable[[Values, int], None]
"""Fills some bytes from an address in host, device or managed memory, or raises `BadAddress`."""


class Watch:
    def __init__(self, manifest: Manifest, read_into: Reader, most_bytes: int) -> None:
        self._entry, self._defines = manifest.entry, manifest.defines
        self._read_into, self._most_bytes = read_into, most_bytes
        self.outputs: dict[str, Values] = {}
        self.scalars: dict[str, int | float] = {}

    def arrays(self, block: int) -> list[tuple[Array, int]]:
        """The call's arrays with their addresses, leaving out those whose size cannot be told."""
        parameters = self._entry.parameters
        leaves = list(_leaves(parameters, self._read(block, _layout(parameters), ())))
        self.scalars = {name: value for name, arg, value in leaves if arg.shape is None}
        names: dict[str, int | float] = dict(self._defines)
        for _, arg, value in reversed(leaves):
            if arg.shape is None and str(stands_for := arg.value or arg.name).isidentifier():
                names[str(stands_for)] = value
        found = []
        for name, arg, address in leaves:
            with suppress(ExpressionError):
                shape = tuple(whole(extent, names) for extent in arg.shape or ())
                array = Array(name, DTYPES[arg.type], shape, arg.role)
                if arg.shape is not None and all(0 <= extent <= self._most_bytes for extent in shape):
                    found.append((array, int(address)))
        return [(array, address) for array, address in found if array.nbytes <= self._most_bytes]

    def returned(self, block: int, result: int) -> None:
        self.outputs = {}
        with suppress(BadAddress):
            wanted = [(array, address) for array, address in self.arrays(block) if array.role != "input"]
            if arg := self._entry.result:
                wanted.insert(0, (Array(arg.name, DTYPES[arg.type], (), "result"), result))
            for array, address in wanted:
                self.outputs[array.name] = self._read(address, np.dtype(array.dtype), array.shape)

    def _read(self, address: int, dtype: np.dtype, shape: tuple[int, ...]) -> Values:
        values = np.empty(shape, dtype)
        self._read_into(raw(values), address)
        return values


def _layout(args: list[Arg]) -> np.dtype:
    def member(arg: Arg) -> np.dtype:
        return (
            _layout(arg.fields)
            if arg.fields
            else np.dtype("u8" if arg.shape is not None else DTYPES[arg.type])
        )

    return np.dtype([(arg.name, member(arg)) for arg in args] or [("none", np.dtype("u1"))], align=True)


def _leaves(args: list[Arg], values: Values, prefix: str = "") -> Iterator[tuple[str, Arg, int | float]]:
    for arg in args:
        if arg.fields:
            yield from _leaves(arg.fields, values[arg.name], f"{arg.name}.")
        else:
            yield prefix + arg.name, arg, values[arg.name].item()
