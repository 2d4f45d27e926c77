"""The line to a student's process. build/host/native/channel.cpp is the other end, and is not trusted.

The process reports a call, then obeys orders until it is given the value to return. Messages have one
size; data passes through the window, which is the start of an arena of shared memory.
"""

import fcntl
import mmap
import os
import resource
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import IntEnum

import numpy as np
from msgspec import Struct

from grader.backends.records import Values
from grader.errors import MachineError
from grader.sandbox import linux

WINDOW_BYTES = 4 << 20
CALL_WORDS, FRAMES = 12, 16
MESSAGE = struct.Struct(f"=64s{CALL_WORDS + FRAMES}Q")
COMMAND = struct.Struct("=6Q")
WORD_MASK = 2**64 - 1

Order = IntEnum("Order", "RETURN READ WRITE MAP UNMAP PROTECT PRINT QUIT USE_GPU", start=0)


class Call(Struct, frozen=True):
    name: str
    words: tuple[int, ...]
    frames: tuple[int, ...]
    """Addresses of the calls that led here, innermost first."""


class Ended(Exception):
    """The process is over."""


class Garbled(Exception):
    """The process sent what the forwarder never would: it has overwritten its own memory, or is lying."""


class BadAddress(Exception):
    def __init__(self, address: int) -> None:
        self.address = address


def new_arena(size: int) -> int:
    """Sealed, since a file that shrank under a mapping would bring the grader down with SIGBUS."""
    if 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[0] < WINDOW_BYTES + size:
        raise MachineError(
            "host code keeps its device memory in a file, which the limit on file size does not allow. "
            "Fix: ulimit -f unlimited"
        )
    arena = linux.memfd_create("arena")
    os.ftruncate(arena, WINDOW_BYTES + size)
    fcntl.fcntl(arena, linux.F_ADD_SEALS, linux.F_SEAL_SHRINK | linux.F_SEAL_GROW | linux.F_SEAL_SEAL)
    return arena


def whole_pages(size: int) -> int:
    return size + -size % mmap.PAGESIZE


def pieces(size: int) -> Iterator[slice]:
    """Parts that each fit in the window."""
    return (slice(start, min(start + WINDOW_BYTES, size)) for start in range(0, size, WINDOW_BYTES))


class Channel:
    def __init__(self, line: socket.socket, arena: int, wait: Callable[[], bool] = lambda: True) -> None:
        """`wait` returns once there is something to receive, or False when there never will be."""
        self._line, self._wait = line, wait
        self.arena = np.frombuffer(mmap.mmap(arena, 0), np.uint8)
        self.window = self.arena[:WINDOW_BYTES]

    def receive(self) -> Call:
        try:
            data = self._line.recv(MESSAGE.size + 1) if self._wait() else b""
        except ConnectionResetError:
            data = b""
        if not data:
            raise Ended
        if len(data) != MESSAGE.size:
            raise Garbled
        name, *numbers = MESSAGE.unpack(data)
        frames = tuple(filter(None, numbers[CALL_WORDS:]))
        return Call(name.rstrip(b"\0").decode("ascii", "replace"), tuple(numbers[:CALL_WORDS]), frames)

    def answer(self, value: int = 0) -> None:
        self._send(Order.RETURN, value)

    def order(self, order: Order, *words: int) -> int:
        self._send(order, *words)
        done = self.receive()
        if done.name:
            raise Garbled
        return done.words[0]

    def quit(self) -> None:
        """Unlike a kill, this lets the process write out what it has printed."""
        with suppress(Ended, Garbled):
            self._send(Order.QUIT)

    def read_into(self, target: Values, address: int) -> None:
        for piece in pieces(target.size):
            if not self.order(Order.READ, address + piece.start, piece.stop - piece.start):
                raise BadAddress(address + piece.start)
            target[piece] = self.window[: piece.stop - piece.start]

    def write(self, address: int, data: Values) -> None:
        for piece in pieces(data.size):
            self.window[: piece.stop - piece.start] = data[piece]
            if not self.order(Order.WRITE, address + piece.start, piece.stop - piece.start):
                raise BadAddress(address + piece.start)

    def is_readable(self, address: int) -> bool:
        return bool(self.order(Order.READ, address, 1))

    def print(self, text: bytes) -> None:
        for piece in pieces(len(text)):
            self.put(text[piece])
            self.order(Order.PRINT, 0, piece.stop - piece.start)

    def put(self, data: bytes) -> None:
        self.window[: len(data)] = np.frombuffer(data, np.uint8)

    def text(self) -> str:
        """The string at the start of the window."""
        return self.window[:200].tobytes().partition(b"\0")[0].decode("ascii", "replace")

    def _send(self, order: Order, *words: int) -> None:
        command = COMMAND.pack(order, *(word & WORD_MASK for word in words), *[0] * (5 - len(words)))
        try:
            self._line.send(command, socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
        except BlockingIOError as error:  # It talks without listening.
            raise Garbled from error
        except (BrokenPipeError, ConnectionResetError) as error:
            raise Ended from error
