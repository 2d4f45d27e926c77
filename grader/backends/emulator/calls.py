"""The functions that the driver supplies to device code: printf, assert, malloc and free."""

import ctypes
import re
import struct
from collections.abc import Callable
from functools import lru_cache

from grader.backends.emulator.allocations import Allocation
from grader.backends.emulator.checks import bounds
from grader.backends.emulator.explain.scene import Scene
from grader.backends.emulator.lowering.control import LIBRARY
from grader.backends.emulator.native import LANES, Longs, Words, invoke, lanes
from grader.backends.emulator.runtime.library import library
from grader.backends.emulator.runtime.state import Region, Warp

HEAP_BYTES = 256 << 20
_LONGEST_TEXT = 1 << 12
_CONVERSION = re.compile(
    rb"%([-+ #0]*(?:\d{1,4}|\*)?(?:\.(?:\d{0,4}|\*))?)(hh|h|ll|l|z|j|t|L)?([diuoxXcpsfFeEgGaA%])"
)
_snprintf = ctypes.CDLL(None).snprintf


class LibraryCalls:
    def __init__(self, scene: Scene, most_printed: int) -> None:
        self.printed = bytearray()
        self._scene, self._most_printed = scene, most_printed
        self._buffer = ctypes.create_string_buffer(3 * _LONGEST_TEXT)
        self._regions: dict[int, tuple[int, int, int, int]] = {}
        self._freed: list[Allocation] = []
        """The launch may still point to them."""
        self._heap = self._freed_bytes = 0

    def answer(self, warp: Warp, place: int, mask: int, note: int) -> None:
        which, arguments, results = (Longs(note)[index] for index in range(3))
        handlers: dict[str, Callable[[Warp, int, int, Words], int]] = {
            "vprintf": self._print,
            "__assertfail": self._fail,
            "malloc": self._allocate,
            "free": self._free,
        }
        self._regions.clear()
        for lane in lanes(mask):
            result = handlers[LIBRARY[which]](warp, lane, place, Words(arguments) + lane)
            Words(results)[lane], Words(results)[LANES + lane] = result, result >> 32
            if self._scene.launch.stopped:
                return

    def _read(self, warp: Warp, lane: int, address: int, most: int) -> bytes:
        """As much as is valid."""
        if address not in self._regions:
            region = Region(invoke(library().addresses[bounds.locate], warp, address))
            self._regions[address] = region.data.address, address - region.start, region.size, region.stride
        data, offset, size, stride = self._regions[address]
        return (
            ctypes.string_at(data + lane * stride + offset, min(most, size - offset))
            if 0 <= offset < size
            else b""
        )

    def _text(self, warp: Warp, lane: int, address: int) -> bytes:
        return self._read(warp, lane, address, _LONGEST_TEXT).partition(b"\0")[0]

    def _print(self, warp: Warp, lane: int, place: int, words: Words) -> int:
        pieces = _pieces(self._text(warp, lane, _pointer(words, 0)))
        arguments = _Arguments(self._read(warp, lane, _pointer(words, 2), 512) if len(pieces) > 1 else b"")
        self.printed += pieces[0]
        for flags, length, letter, literal in zip(*[iter(pieces[1:])] * 4, strict=True):
            self.printed += self._convert(warp, lane, flags, length or b"", letter, arguments) + literal
        if len(self.printed) > self._most_printed:
            del self.printed[self._most_printed :]
            message = f"printf wrote more than {self._most_printed >> 10:,} KiB in one launch"
            self._scene.stop(
                "limit", place, message, "Is a printf that was meant for debugging still there?", "printf"
            )
        return arguments.count

    def _convert(
        self, warp: Warp, lane: int, flags: bytes, length: bytes, letter: bytes, rest: "_Arguments"
    ) -> bytes:
        if letter == b"%":
            return letter
        values: list[object] = [
            max(-_LONGEST_TEXT, min(rest.take("i"), _LONGEST_TEXT)) for _ in range(flags.count(b"*"))
        ]
        is_long = letter == b"p" or (length[:1] not in (b"", b"h") and letter in b"diuoxX")
        if letter == b"s":
            address = int(rest.take("q"))
            values.append(self._text(warp, lane, address) if address else b"(null)")
        elif letter in b"fFeEgGaA":
            values.append(ctypes.c_double(rest.take("d")))
        else:
            values.append(ctypes.c_int64(int(rest.take("q"))) if is_long else rest.take("i"))
        form = b"%" + flags + (length if letter in b"diuoxX" and length != b"L" else b"ll" * is_long) + letter
        count = _snprintf(self._buffer, ctypes.c_size_t(len(self._buffer)), form, *values)
        return ctypes.string_at(self._buffer, max(0, min(count, len(self._buffer) - 1)))

    def _fail(self, warp: Warp, lane: int, place: int, words: Words) -> int:
        condition = self._text(warp, lane, _pointer(words, 0)).decode(errors="replace")
        self._scene.stop(
            "crash", place, f"assert({condition}) failed in {self._scene.who(warp, lane)}", topic="assert"
        )
        return 0

    def _allocate(self, warp: Warp, lane: int, place: int, words: Words) -> int:
        size = _pointer(words, 0)
        if not 0 <= size <= HEAP_BYTES - self._heap:
            return 0
        try:
            if self._heap + self._freed_bytes + size > HEAP_BYTES:
                raise MemoryError(f"the emulator's malloc gives at most {HEAP_BYTES >> 20} MiB in a launch")
            allocation = self._scene.memory.allocate(size)
        except MemoryError as error:
            self._scene.stop("unsupported", place, str(error), topic="limit")
            return 0
        self._heap += size
        allocation.on_heap = True
        return allocation.address

    def _free(self, warp: Warp, lane: int, place: int, words: Words) -> int:
        address = _pointer(words, 0)
        allocation = self._scene.memory.find(address)
        if allocation and allocation.on_heap and allocation.address == address:
            self._scene.memory.free(allocation)
            self._freed.append(allocation)
            self._heap -= allocation.size
            self._freed_bytes += allocation.size
        elif address:
            message = (
                f"{self._scene.who(warp, lane)} freed a pointer that malloc did not return, or freed it twice"
            )
            self._scene.stop("crash", place, message, topic="free")
        return 0


class _Arguments:
    """The values after the format, each aligned to its size. Missing ones are zero."""

    def __init__(self, packed: bytes) -> None:
        self._packed, self._offset, self.count = packed, 0, 0

    def take(self, code: str) -> float:
        size = struct.calcsize(code)
        start = -(-self._offset // size) * size
        self._offset, self.count = start + size, self.count + 1
        value: float = struct.unpack(code, self._packed[start : self._offset].ljust(size, b"\0"))[0]
        return value


@lru_cache(maxsize=256)
def _pieces(form: bytes) -> list[bytes]:
    """Literal text, then for each conversion its flags, length, letter and the text after it."""
    return _CONVERSION.split(form)


def _pointer(words: Words, index: int) -> int:
    return words[LANES * index] & 0xFFFFFFFF | words[LANES * (index + 1)] << 32
