"""Messages between the grader and its workers: a typed header, then each array's raw bytes.

Nothing is unpickled, so a worker that student code has taken over can only lie about its own results.
"""

import math
import socket
import struct
from typing import Any

import msgspec
import numpy as np

from grader.spec.types import DTYPES

MAX_HEADER_BYTES = 1 << 30
MAX_ARRAY_BYTES = 1 << 36
_LENGTH = struct.Struct("<Q")


class BrokenWire(Exception):
    """The other side ended, or sent something that is no message."""


def send(channel: socket.socket, message: object) -> None:
    arrays: list[np.ndarray] = []

    def describe(array: np.ndarray) -> tuple[str, tuple[int, ...]]:
        arrays.append(array)
        return array.dtype.name, array.shape

    header = msgspec.msgpack.encode(message, enc_hook=describe)
    try:
        channel.sendall(_LENGTH.pack(len(header)) + header)
        for array in arrays:
            channel.sendall(raw(np.ascontiguousarray(array)).data)
    except (BrokenPipeError, ConnectionResetError, TimeoutError) as error:
        raise BrokenWire(str(error)) from error


def receive[Message](channel: socket.socket, kind: type[Message]) -> Message:
    def read_array(_: type, description: Any) -> np.ndarray:
        dtype, shape = description
        if dtype not in DTYPES.values() or math.prod(shape) * np.dtype(dtype).itemsize > MAX_ARRAY_BYTES:
            raise ValueError("no such array")
        array = np.empty(shape, dtype)
        _read_into(channel, raw(array).data)
        return array

    (length,) = _LENGTH.unpack(_read(channel, _LENGTH.size))
    if length > MAX_HEADER_BYTES:
        raise BrokenWire("the message is too long")
    try:
        return msgspec.msgpack.decode(_read(channel, length), type=kind, dec_hook=read_array)
    except msgspec.DecodeError as error:
        raise BrokenWire(str(error)) from error


def raw(array: np.ndarray) -> np.ndarray:
    """A flat view of a contiguous array's bytes."""
    return array.reshape(-1).view(np.uint8)


def _read(channel: socket.socket, size: int) -> bytearray:
    data = bytearray(size)
    _read_into(channel, memoryview(data))
    return data


def _read_into(channel: socket.socket, view: memoryview) -> None:
    while view:
        try:
            count = channel.recv_into(view)
        except (ConnectionResetError, TimeoutError) as error:
            raise BrokenWire(str(error)) from error
        if not count:
            raise BrokenWire("the other side has ended")
        view = view[count:]
