"""Making and freeing memory."""

from grader.backends.host.places import mark
from grader.backends.host.runtime.codes import Failed, Status
from grader.backends.host.runtime.memory import Region, Space
from grader.backends.host.runtime.queries import CARD_BYTES
from grader.backends.host.runtime.state import Runtime
from grader.backends.host.runtime.table import Pointer, Size, api
from grader.findings import Finding

EMULATED_BYTES = 1 << 30
MOST_ALLOCATIONS = 4000
PITCH_BYTES = 512

MAKERS: dict[Space, str] = {
    "device": "cudaMalloc",
    "managed": "cudaMallocManaged",
    "pinned": "cudaMallocHost",
}
_MEMORY_TYPES = {"host": 0, "pinned": 1, "device": 2, "symbol": 2, "managed": 3}


@api("cudaMalloc", "cudaMallocAsync")
def allocate_device(runtime: Runtime, out: Pointer, size: Size) -> None:
    _allocate(runtime, "device", out, size)


@api("cudaMallocManaged")
def allocate_managed(runtime: Runtime, out: Pointer, size: Size) -> None:
    _allocate(runtime, "managed", out, size)
    runtime.count(managed_bytes=size)


@api("cudaMallocHost", "cudaHostAlloc")
def allocate_pinned(runtime: Runtime, out: Pointer, size: Size) -> None:
    _allocate(runtime, "pinned", out, size)


@api("cudaMallocPitch")
def allocate_rows(runtime: Runtime, out: Pointer, pitch_out: Pointer, width: Size, height: Size) -> None:
    pitch = width + -width % PITCH_BYTES
    _allocate(runtime, "device", out, pitch * height)
    runtime.store(pitch_out, "Q", pitch % 2**64)


def _allocate(runtime: Runtime, space: Space, out: int, size: int) -> None:
    memory = runtime.memory
    runtime.store(out, "Q", 0)
    if size > CARD_BYTES:
        hint = "Is the size negative, or has it overflowed an int?"
        raise Failed(f"no GPU has {size} bytes", Status.cudaErrorMemoryAllocation, hint)
    if memory.live_bytes + size > EMULATED_BYTES or not (space == "device" or memory.arena_has_room(size)):
        runtime.give_up(f"using more than {EMULATED_BYTES >> 20} MiB of GPU memory")
    if len(memory.live) >= MOST_ALLOCATIONS:
        runtime.give_up(f"having more than {MOST_ALLOCATIONS} allocations")
    if size:
        runtime.store(out, "Q", memory.allocate(space, size, runtime.call.frames or (0,)).address)


@api("cudaFree")
def free(runtime: Runtime, pointer: Pointer) -> None:
    if pointer:
        region = _freeable(runtime, pointer, ("device", "managed"))
        runtime.wait(runtime.order.everything())
        runtime.memory.free(region, runtime.call.frames)


@api("cudaFreeAsync")
def free_without_waiting(runtime: Runtime, pointer: Pointer) -> None:
    if pointer:
        runtime.memory.free(_freeable(runtime, pointer, ("device",)), runtime.call.frames)


@api("cudaFreeHost")
def free_pinned(runtime: Runtime, pointer: Pointer) -> None:
    if pointer:
        region = _freeable(runtime, pointer, ("pinned",))
        runtime.wait(runtime.order.everything())
        runtime.memory.free(region, runtime.call.frames)


def _freeable(runtime: Runtime, pointer: int, spaces: tuple[Space, ...]) -> Region:
    region = runtime.memory.near(pointer)
    if region is None or region.space not in MAKERS:
        hint = "Memory from malloc goes to free, and memory from new goes to delete."
        raise Failed(f"the pointer did not come from {MAKERS[spaces[0]]}", hint=hint)
    if region.freed_at is not None:
        raise Failed(f"{region.name} was already freed", hint="Do two pointers hold the same address?")
    if region.space not in spaces:
        right = "cudaFreeHost" if region.space == "pinned" else "cudaFree"
        raise Failed(f"{region.name} came from {MAKERS[region.space]}, so it goes to {right}")
    if pointer != region.address:
        raise Failed(f"the pointer is {pointer - region.address} bytes from the start of {region.name}")
    return region


@api("cudaDeviceReset")
def reset(runtime: Runtime) -> None:
    runtime.wait(runtime.order.everything())
    mirrored = [host_side for host_side, _ in runtime.mirrors]
    for region in list(runtime.memory.live.values()):
        if region.space in MAKERS and region not in mirrored:
            runtime.memory.free(region, runtime.call.frames)


@api("cudaHostRegister")
def register(runtime: Runtime, pointer: Pointer) -> None:
    if pointer in runtime.registered:
        raise Failed("the memory is already registered", Status.cudaErrorHostMemoryAlreadyRegistered)
    runtime.registered.add(pointer)


@api("cudaHostUnregister")
def unregister(runtime: Runtime, pointer: Pointer) -> None:
    if pointer not in runtime.registered:
        raise Failed("the memory is not registered", Status.cudaErrorHostMemoryNotRegistered)
    runtime.registered.remove(pointer)


@api("cudaHostGetDevicePointer")
def get_device_pointer(runtime: Runtime, out: Pointer, pointer: Pointer) -> None:
    if pointer in runtime.registered:
        runtime.give_up("a kernel's use of memory from cudaHostRegister")
    region = runtime.memory.near(pointer)
    if not (region and region.space == "pinned" and region.holds(pointer, 0)):
        raise Failed("the pointer did not come from cudaHostAlloc")
    runtime.store(out, "Q", pointer)


@api("cudaPointerGetAttributes")
def describe_pointer(runtime: Runtime, out: Pointer, pointer: Pointer) -> None:
    region = runtime.memory.near(pointer)
    space = region.space if region and region.holds(pointer, 1) else "host"
    on_device, on_host = space != "host", space not in ("device", "symbol")
    runtime.store(
        out, "iiQQ", _MEMORY_TYPES[space], 0 if on_device else -2, pointer * on_device, pointer * on_host
    )


def report_leaks(runtime: Runtime) -> None:
    for region in runtime.memory.live.values():
        if region.frames:
            message = f"{region.name} ({region.bytes.size} bytes from {MAKERS[region.space]}) was never freed"
            runtime.report(Finding("leak", message, "warning", mark(region.frames)))
