"""Questions about the device and about errors, and settings that change no result."""

from grader.backends.emulator import limits
from grader.backends.host.runtime.codes import Failed, Status
from grader.backends.host.runtime.state import Runtime
from grader.backends.host.runtime.table import Int, Pointer, Size, api
from grader.build.toolchain import EMULATED_CAPABILITY

CARD_BYTES = 80 << 30
VERSION = 13000
PROCESSOR_SHARED_BYTES, PROCESSOR_THREADS, PROCESSOR_BLOCKS = 164 << 10, 2048, 32
LAST_ATTRIBUTE = 147

# By their numbers in `cudaDeviceAttr`. Those left out are 0: the feature is absent.
ATTRIBUTES = {
    1: limits.MOST_THREADS,
    **dict(zip((2, 3, 4), limits.LARGEST_BLOCK, strict=True)),
    **dict(zip((5, 6, 7), limits.LARGEST_GRID, strict=True)),
    8: limits.DEFAULT_SHARED_BYTES,
    9: 64 << 10,  # TotalConstantMemory
    10: 32,  # WarpSize
    11: 2**31 - 1,  # MaxPitch
    12: 65536,  # MaxRegistersPerBlock
    13: 1_410_000,  # ClockRate
    14: 512,  # TextureAlignment
    15: 1,  # GpuOverlap
    16: 8,  # MultiProcessorCount: few, since grids that are sized by it have to be emulated.
    36: 1_215_000,  # MemoryClockRate
    37: 5120,  # GlobalMemoryBusWidth
    38: 40 << 20,  # L2CacheSize
    39: PROCESSOR_THREADS,
    40: 2,  # AsyncEngineCount
    75: EMULATED_CAPABILITY // 10,
    76: EMULATED_CAPABILITY % 10,
    81: PROCESSOR_SHARED_BYTES,
    82: 65536,  # MaxRegistersPerMultiprocessor
    97: limits.MOST_SHARED_BYTES,
    106: PROCESSOR_BLOCKS,
    # Overlap, mapping, concurrent kernels, unified addresses, priorities, L1, managed memory, pools.
    **dict.fromkeys((15, 19, 31, 41, 78, 79, 80, 83, 89, 99, 115), 1),
}
_LIMITS = {0: 1024, 1: 1 << 20, 2: 8 << 20}
"""Stack, printf buffer and heap."""


@api("cudaGetLastError")
def take_last_error(runtime: Runtime) -> int:
    status, runtime.last_error = peek_at_last_error(runtime), Status.cudaSuccess
    return status


@api("cudaPeekAtLastError")
def peek_at_last_error(runtime: Runtime) -> Status:
    runtime.excuse_refused_launch()
    return runtime.last_error


@api("cudaGetErrorName", "cudaGetErrorString")
def describe_error(runtime: Runtime, code: Int, out: Pointer) -> None:
    status = next((status for status in Status if status == code), None)
    text = "unrecognized error code"
    if status is not None:
        text = status.name if runtime.call.name == "cudaGetErrorName" else status.text
    runtime.store(out, f"{len(text) + 1}s", text.encode())


@api("cudaGetDeviceCount")
def count_devices(runtime: Runtime, out: Pointer) -> None:
    runtime.store(out, "i", 1)


@api("cudaGetDevice", "cudaGetDeviceFlags", "cudaChooseDevice", "cudaDeviceGetCacheConfig")
def give_zero(runtime: Runtime, out: Pointer) -> None:
    runtime.store(out, "i", 0)


@api("cudaSetDevice", "cudaInitDevice")
def set_device(runtime: Runtime, device: Int) -> None:
    if device != 0:
        raise Failed(f"there is no device {device}, only device 0", Status.cudaErrorInvalidDevice)


@api("cudaDeviceGetAttribute")
def get_attribute(runtime: Runtime, out: Pointer, attribute: Int, device: Int) -> None:
    set_device(runtime, device)
    if not 1 <= attribute <= LAST_ATTRIBUTE:
        raise Failed(f"there is no attribute {attribute}")
    runtime.store(out, "i", ATTRIBUTES.get(attribute, 0))


@api("cudaMemGetInfo")
def get_memory(runtime: Runtime, free: Pointer, total: Pointer) -> None:
    runtime.store(free, "Q", CARD_BYTES - runtime.memory.live_bytes)
    runtime.store(total, "Q", CARD_BYTES)


@api("cudaRuntimeGetVersion", "cudaDriverGetVersion")
def get_version(runtime: Runtime, out: Pointer) -> None:
    runtime.store(out, "i", VERSION)


@api("cudaDeviceGetLimit")
def get_limit(runtime: Runtime, out: Pointer, limit: Int) -> None:
    runtime.store(out, "Q", runtime.limits.get(limit, _LIMITS.get(limit, 0)))


@api("cudaDeviceSetLimit")
def set_limit(runtime: Runtime, limit: Int, value: Size) -> None:
    runtime.limits[limit] = value


@api("cudaDeviceGetStreamPriorityRange")
def get_priorities(runtime: Runtime, least: Pointer, greatest: Pointer) -> None:
    for out in filter(None, (least, greatest)):
        runtime.store(out, "i", 0)


@api(
    *("cudaSetDeviceFlags", "cudaDeviceSetCacheConfig", "cudaDeviceSetSharedMemConfig"),
    *("cudaFuncSetCacheConfig", "cudaFuncSetSharedMemConfig", "cudaProfilerStart", "cudaProfilerStop"),
    *("cudaMemPrefetchAsync", "cudaMemAdvise", "cudaStreamAttachMemAsync"),
    *("__cudaRegisterFatBinaryEnd", "__cudaUnregisterFatBinary"),
)
def ignore(runtime: Runtime) -> None:
    """Hints about speed, and bookkeeping that the stand-in does not need."""
