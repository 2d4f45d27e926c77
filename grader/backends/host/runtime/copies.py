"""Copying and setting memory."""

from typing import Literal

import numpy as np
from msgspec import Struct

from grader.backends.arguments import overrun
from grader.backends.host.channel import BadAddress
from grader.backends.host.runtime.codes import Failed, Status
from grader.backends.host.runtime.memory import Region
from grader.backends.host.runtime.order import DEFAULT_STREAM
from grader.backends.host.runtime.state import Runtime
from grader.backends.host.runtime.table import Handle, Int, Pointer, Size, api
from grader.backends.host.student import Stop
from grader.backends.records import Values
from grader.findings import Finding

TO_HOST_FROM_HOST, TO_DEVICE, TO_HOST, WITHIN_DEVICE, INFERRED = range(5)
KINDS = ("HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default")
BYTES_PER_MILLISECOND = 16e6
MOST_HOST_BYTES = 1 << 30
NULL_BYTES = 4096


class Rows(Struct, frozen=True):
    """One side of a copy. A plain copy has one row."""

    address: int
    pitch: int
    width: int
    height: int
    region: Region | None

    @property
    def span(self) -> int:
        return self.pitch * (self.height - 1) + self.width

    @property
    def place(self) -> Literal["host", "device", "either"]:
        space = self.region.space if self.region else "host"
        return "host" if space == "host" else "device" if space in ("device", "symbol") else "either"

    def starts(self) -> range:
        return range(self.address, self.address + self.pitch * self.height, self.pitch)


@api("cudaMemcpy")
def copy(runtime: Runtime, to: Pointer, source: Pointer, size: Size, kind: Int) -> None:
    _copy(runtime, _rows(runtime, to, size), _rows(runtime, source, size), kind, None)


@api("cudaMemcpyAsync")
def copy_in_stream(
    runtime: Runtime, to: Pointer, source: Pointer, size: Size, kind: Int, stream: Handle
) -> None:
    _copy(runtime, _rows(runtime, to, size), _rows(runtime, source, size), kind, stream)


@api("cudaMemcpy2D", "cudaMemcpy2DAsync")
def copy_rows(
    runtime: Runtime,
    to: Pointer,
    to_pitch: Size,
    source: Pointer,
    pitch: Size,
    width: Size,
    height: Size,
    kind: Int,
    stream: Handle,
) -> None:
    if width > min(to_pitch, pitch) and height > 1:
        why = f"rows of {width} bytes do not fit a pitch of {min(to_pitch, pitch)}"
        raise Failed(why, Status.cudaErrorInvalidPitchValue, "Widths and pitches are in bytes.", _loses(kind))
    sides = _rows(runtime, to, width, to_pitch, height), _rows(runtime, source, width, pitch, height)
    _copy(runtime, *sides, kind, _if_asynchronous(runtime, stream))


@api("cudaMemcpyToSymbol", "cudaMemcpyToSymbolAsync")
def copy_to_symbol(
    runtime: Runtime, symbol: Pointer, source: Pointer, size: Size, offset: Size, kind: Int, stream: Handle
) -> None:
    to = _symbol_rows(runtime, symbol, offset, size, kind, TO_DEVICE)
    _copy(runtime, to, _rows(runtime, source, size), kind, _if_asynchronous(runtime, stream))


@api("cudaMemcpyFromSymbol", "cudaMemcpyFromSymbolAsync")
def copy_from_symbol(
    runtime: Runtime, to: Pointer, symbol: Pointer, size: Size, offset: Size, kind: Int, stream: Handle
) -> None:
    source = _symbol_rows(runtime, symbol, offset, size, kind, TO_HOST)
    _copy(runtime, _rows(runtime, to, size), source, kind, _if_asynchronous(runtime, stream))


@api("cudaGetSymbolAddress")
def get_symbol_address(runtime: Runtime, out: Pointer, symbol: Pointer) -> None:
    runtime.store(out, "Q", _symbol(runtime, symbol).address)


@api("cudaGetSymbolSize")
def get_symbol_size(runtime: Runtime, out: Pointer, symbol: Pointer) -> None:
    runtime.store(out, "Q", _symbol(runtime, symbol).bytes.size)


@api("cudaMemset", "cudaMemsetAsync")
def fill(runtime: Runtime, to: Pointer, value: Int, size: Size) -> None:
    fill_rows(runtime, to, size, value, size, 1)


@api("cudaMemset2D", "cudaMemset2DAsync")
def fill_rows(runtime: Runtime, to: Pointer, pitch: Size, value: Int, width: Size, height: Size) -> None:
    if not width * height:
        return
    rows = _rows(runtime, to, width, pitch, height)
    if width > pitch and height > 1:
        raise Failed(f"rows of {width} bytes do not fit a pitch of {pitch}")
    if rows.place == "host":
        raise Failed("the pointer is not to device memory", hint="Host memory is set with memset.")
    _check_extent(rows, "")
    _write(runtime, rows, np.full(width * height, value & 0xFF, np.uint8))


def variable(runtime: Runtime, module: int, name: str) -> Region | None:
    allocation = runtime.hardware.variable(module, name)
    if allocation is None:
        return None
    region = Region("symbol", allocation.address, allocation.bytes, allocation.name, allocation)
    return runtime.memory.live.get(allocation.address) or runtime.memory.add(region)


def _symbol(runtime: Runtime, symbol: int) -> Region:
    if symbol in runtime.symbols and (region := variable(runtime, *runtime.symbols[symbol])):
        return region
    if mirrored := [host_side for host_side, _ in runtime.mirrors if host_side.address == symbol]:
        return mirrored[0]
    hint = "Pass the variable itself: not its name as a string, and not a pointer variable."
    raise Failed("the symbol is no __device__ or __constant__ variable", Status.cudaErrorInvalidSymbol, hint)


def _symbol_rows(runtime: Runtime, symbol: int, offset: int, size: int, kind: int, usual: int) -> Rows:
    region = _symbol(runtime, symbol)
    if kind not in (usual, WITHIN_DEVICE, INFERRED):
        why = f"its direction must be cudaMemcpy{KINDS[usual]}"
        raise Failed(why, Status.cudaErrorInvalidMemcpyDirection, topic=_loses(usual))
    return Rows(region.address + offset, size, size, 1, region)


def _if_asynchronous(runtime: Runtime, stream: int) -> int | None:
    return stream if runtime.call.name.endswith("Async") else None


def _rows(runtime: Runtime, address: int, width: int, pitch: int = 0, height: int = 1) -> Rows:
    if height == 1 or pitch == width:
        width, pitch, height = width * height, width * height, 1
    return Rows(address, pitch, width, height, runtime.memory.near(address))


def _loses(kind: int) -> str:
    """A failed copy to the host leaves it without its results. One to the device may have been needless."""
    return "results" if kind == TO_HOST else "inputs"


def _copy(runtime: Runtime, to: Rows, source: Rows, kind: int, stream_handle: int | None) -> None:
    if not 0 <= kind <= INFERRED:
        raise Failed(f"{kind} is not a direction", Status.cudaErrorInvalidMemcpyDirection)
    stream = runtime.stream(stream_handle or DEFAULT_STREAM)
    size = to.width * to.height
    if not size:
        return
    _check_direction(runtime, to, source, kind)
    for side in (source, to):
        _check_extent(side, "results" if to.place == "host" and source.place != "host" else _loses(kind))
    if size > MOST_HOST_BYTES:
        runtime.give_up(f"a copy of more than {MOST_HOST_BYTES >> 20} MiB")
    for side, other in ((source, to), (to, source)):
        if other.region and other.place != "host":
            runtime.provenance.copied(side.address, size, other.region, side is source, runtime.call)

    # A copy waits for its stream unless it stays on the device, or is asynchronous and has pinned memory.
    places = (to.place, source.place)
    is_deferred = places == ("device", "device") or (stream_handle is not None and "host" not in places)
    if not is_deferred:
        runtime.wait(runtime.order.reach(stream))
    before = to.region.bytes.copy() if to.region and to.place == "either" and is_deferred else None
    if places == ("device", "device"):
        assert to.region and source.region
        into, out_of = to.region.address, source.region.address
        for target, start in zip(to.starts(), source.starts(), strict=True):
            runtime.hardware.copy(into, target - into, out_of, start - out_of, to.width)
    else:
        _write(runtime, to, _read(runtime, source))
    if to.region and before is not None:
        runtime.hide(runtime.order.add(stream, runtime.call.frames, None), to.region, before)

    runtime.milliseconds += size / BYTES_PER_MILLISECOND
    from_device, to_device = (_is_on_device(side) for side in (source, to))
    runtime.count(
        bytes_to_device=size * (to_device > from_device), bytes_to_host=size * (from_device > to_device)
    )


def _is_on_device(side: Rows) -> bool:
    return bool(side.region and side.region.space not in ("host", "pinned"))


def _check_direction(runtime: Runtime, to: Rows, source: Rows, kind: int) -> None:
    """The real runtime refuses only pageable memory where the device's belongs, and forgives the rest."""
    if kind == INFERRED:
        return
    hint = "The destination comes first, then the source."
    sides = (
        ("destination", to, "device" if kind in (TO_DEVICE, WITHIN_DEVICE) else "host"),
        ("source", source, "device" if kind in (TO_HOST, WITHIN_DEVICE) else "host"),
    )
    wrong = [(role, side) for role, side, said in sides if side.place not in (said, "either")]
    for role, side in sorted(wrong, key=lambda it: it[1].place != "host"):
        name = f" ({side.region.name})" if side.region else ""
        what = "a null pointer" if side.address < NULL_BYTES else f"{side.place} memory{name}"
        why = f"the direction is cudaMemcpy{KINDS[kind]}, but the {role} is {what}"
        if side.place == "host":
            # Either the pointers or the direction may be what was meant.
            topic = "either" if {to.place, source.place} == {"host", "device"} else _loses(kind)
            raise Failed(why, hint=hint, topic=topic)
        message = f"in {runtime.call.name}, {why}; CUDA does not define such a copy, though it works today"
        runtime.report(Finding("api-error", message, "warning", runtime.here, hint=hint, topic="direction"))


def _check_extent(side: Rows, topic: str) -> None:
    region = side.region
    if side.address < NULL_BYTES:
        raise Failed("a pointer is null", hint="Did an allocation fail?", topic=topic)
    if region is None or region.space == "host" or region.holds(side.address, side.span):
        return
    if region.freed_at is not None:
        raise Failed(f"{region.name} was already freed", topic=topic)
    offset = side.address - region.address
    where = f" from byte {offset} on" if offset else ""
    why = f"it asks for {side.span} bytes of {region.name}{where}, which has {region.bytes.size}"
    raise Failed(why, hint="Sizes are in bytes. Does the allocation use the same size?", topic=topic)


def _read(runtime: Runtime, source: Rows) -> Values:
    data = np.zeros((source.height, source.width), np.uint8)
    for row, start in zip(data, source.starts(), strict=True):
        try:
            runtime.memory.read_into(row[: _room(runtime, source, start, "read")], start)
        except BadAddress as error:
            raise _not_the_programs(runtime, "source") from error
    return data.reshape(-1)


def _write(runtime: Runtime, to: Rows, data: Values) -> None:
    for row, start in zip(data.reshape(to.height, to.width), to.starts(), strict=True):
        if to.region and to.region.allocation:
            runtime.hardware.write(to.region.address, start - to.region.address, row)
            continue
        try:
            runtime.memory.write_to_host(start, row[: _room(runtime, to, start, "wrote")])
        except BadAddress as error:
            raise _not_the_programs(runtime, "destination") from error


def _room(runtime: Runtime, side: Rows, start: int, act: str) -> int:
    """How much of a row lies inside the caller's array. The real runtime would run past its end."""
    region = side.region
    if region is None or region.array is None or region.holds(start, side.width):
        return side.width
    offset = start - region.address
    index = (offset if offset < 0 else max(offset, region.bytes.size)) // np.dtype(
        region.array.dtype
    ).itemsize
    runtime.report(overrun(region.array, index, f"{runtime.call.name} {act}", runtime.here))
    return 0 if offset < 0 else max(0, region.bytes.size - offset)


def _not_the_programs(runtime: Runtime, role: str) -> Stop:
    message = f"{runtime.call.name} crashed: its {role} runs into host memory that the program does not own"
    return Stop(
        Finding("crash", message, file=runtime.here, hint="Is the host array allocated, and large enough?")
    )
