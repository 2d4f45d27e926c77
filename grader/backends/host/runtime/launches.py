"""Registering kernels and variables, and launching."""

import math
import mmap
import struct

import numpy as np
from msgspec.structs import replace

from grader.backends.emulator import KernelInfo, Outcome, Program, limits
from grader.backends.host.channel import Garbled
from grader.backends.host.places import Frames, mark
from grader.backends.host.runtime import copies, queries
from grader.backends.host.runtime.codes import Failed, Refused, Status
from grader.backends.host.runtime.hardware import Launch
from grader.backends.host.runtime.state import HOST_TOPIC, Kernel, Runtime
from grader.backends.host.runtime.table import Handle, Int, Pointer, Size, api
from grader.build.signature import demangle, split_declaration
from grader.build.toolchain import EMULATED_CAPABILITY
from grader.counters import LAUNCH_MILLISECONDS, Dim3
from grader.findings import Finding, Site

MAX_DYNAMIC_SHARED = 8
"""Its number in `cudaFuncAttribute`."""
INSTRUCTIONS_PER_MILLISECOND = 1e8
MOST_REGISTERED = 100_000
PRINTF_BUFFER_BYTES = 8 << 20
REGISTERS = 32
"""What a kernel is said to need. Only ptxas knows, and any block fits with this many."""


class KernelStopped(Exception):
    """On a GPU the context would be lost, so the program has nothing more to show."""

    def __init__(self, outcome: Outcome, site: Frames) -> None:
        self.outcome, self.site = outcome, site


@api("__cudaRegisterFatBinary")
def register_module(runtime: Runtime) -> int:
    """Units register in the order in which they were linked, which is that of their PTX."""
    runtime.modules += 1
    return runtime.modules


@api("__cudaInitModule")
def initialise_module(runtime: Runtime) -> int:
    return 1


@api("__cudaRegisterFunction")
def register_kernel(runtime: Runtime, handle: Handle, stub: Pointer, name: Pointer) -> None:
    runtime.kernels.setdefault(stub, Kernel(_module(runtime, handle), runtime.load_name(name)))


@api("__cudaRegisterVar")
def register_variable(runtime: Runtime, handle: Handle, shadow: Pointer, name: Pointer) -> None:
    runtime.symbols[shadow] = _module(runtime, handle), runtime.load_name(name)


@api("__cudaRegisterManagedVar")
def register_managed_variable(runtime: Runtime, handle: Handle, out: Pointer, name: Pointer) -> None:
    _program(runtime, module := _module(runtime, handle))
    device_side = copies.variable(runtime, module, runtime.load_name(name))
    if device_side is None or any(device_side is known for _, known in runtime.mirrors):
        raise Garbled
    if not runtime.memory.arena_has_room(device_side.bytes.size):
        runtime.give_up("so large a __managed__ variable")
    host_side = runtime.memory.allocate("managed", device_side.bytes.size, (), name=device_side.name)
    host_side.bytes[:] = device_side.bytes
    runtime.mirrors.append((host_side, device_side))
    runtime.store(out, "Q", host_side.address)


def _module(runtime: Runtime, handle: int) -> int:
    if (
        not 1 <= handle <= runtime.hardware.modules
        or len(runtime.kernels) + len(runtime.symbols) > MOST_REGISTERED
    ):
        raise Garbled
    return handle - 1


@api("__cudaGetKernel")
def get_kernel(runtime: Runtime, out: Pointer, stub: Pointer) -> None:
    runtime.store(out, "Q", stub)


@api("__cudaPopCallConfiguration")
def lack_configuration(runtime: Runtime) -> None:
    """The student's process keeps them itself, and asks only when it has none."""
    raise Failed("a kernel was called like a function, without <<< >>>", Status.cudaErrorInvalidConfiguration)


@api("cudaLaunchKernel")
def launch(runtime: Runtime, stub: Pointer, arguments: Pointer) -> None:
    gx, gy, gz, bx, by, bz, shared, stream_handle = runtime.call.words[2:10]
    grid, block = (gx, gy, gz), (bx, by, bz)
    site = runtime.call.frames
    kernel, stream = _kernel(runtime, stub), runtime.stream(stream_handle)
    name = split_declaration(demangle(kernel.symbol))[0]
    parameters = _parameters(runtime, kernel, arguments)
    most_shared = limits.DEFAULT_SHARED_BYTES if kernel.dynamic_limit is None else kernel.dynamic_limit
    runtime.provenance.recognise()
    visible = [region for region in runtime.memory.live.values() if region.is_shared and region.allocation]
    before = [region.bytes.copy() for region in visible]
    outcome = _run(
        runtime, Launch(kernel.module, kernel.symbol, grid, block, shared, parameters, most_shared)
    )
    for found in outcome.findings:
        if found.kind == "launch-error" and not outcome.record:
            message = f"{name}<<<{_show(grid)}, {_show(block)}>>> did not run: {found.message}"
            raise Refused(replace(found, message=message, file=mark(site)))
        if found.kind == "out-of-bounds" and found.topic in ("host", "null"):
            found = _blame_host_pointer(runtime, found, name, parameters, site)
        runtime.report(found)
    if not outcome.finished:
        raise KernelStopped(outcome, site)
    work = runtime.order.add(stream, site, name)
    work.width = 8 if outcome.record and outcome.record.totals.double_flops else 4
    for region, earlier in zip(visible, before, strict=True):
        runtime.hide(work, region, earlier)


def _run(runtime: Runtime, launch: Launch) -> Outcome:
    for host_side, device_side in runtime.mirrors:
        runtime.hardware.write(device_side.address, 0, host_side.bytes)
    before = [device_side.bytes.copy() for _, device_side in runtime.mirrors]
    outcome = runtime.hardware.launch(launch)
    for (host_side, device_side), earlier in zip(runtime.mirrors, before, strict=True):
        np.copyto(host_side.bytes, device_side.bytes, where=device_side.bytes != earlier)
    runtime.printed += outcome.printed[: PRINTF_BUFFER_BYTES - len(runtime.printed)]
    if outcome.record:
        runtime.launches.append(outcome.record)
        runtime.milliseconds += outcome.record.totals.instructions / INSTRUCTIONS_PER_MILLISECOND
    runtime.milliseconds += LAUNCH_MILLISECONDS
    return outcome


def _kernel(runtime: Runtime, stub: int) -> Kernel:
    kernel = runtime.kernels.get(stub)
    if kernel is None or kernel.symbol not in _program(runtime, kernel.module).kernels:
        raise Failed("the function is not a kernel", Status.cudaErrorInvalidResourceHandle)
    return kernel


def _program(runtime: Runtime, module: int) -> Program:
    program = runtime.hardware.program(module)
    if program.problem:
        runtime.give_up(f"this PTX ({program.problem})")
    return program


def _about(runtime: Runtime, kernel: Kernel) -> KernelInfo:
    return runtime.hardware.program(kernel.module).kernels[kernel.symbol]


def _show(extents: Dim3) -> str:
    return str(extents[0]) if extents[1:] == (1, 1) else f"({extents[0]},{extents[1]},{extents[2]})"


def _parameters(runtime: Runtime, kernel: Kernel, arguments: int) -> bytes:
    about = _about(runtime, kernel)
    addresses = runtime.load(arguments, 8 * len(about.parameters)).view("u8").tolist()
    block = np.zeros(about.parameter_bytes, np.uint8)
    placed = list(zip(about.parameters, addresses, strict=True))
    low, high = min(addresses, default=0), max((at + it.size for it, at in placed), default=0)
    # They nearly always lie together on the stack, and each read is a message.
    together = runtime.load(low, high - low) if high - low <= mmap.PAGESIZE else None
    for parameter, address in placed:
        value = runtime.load(address, parameter.size) if together is None else together[address - low :]
        block[parameter.offset :][: parameter.size] = value[: parameter.size]
    return block.tobytes()


def _blame_host_pointer(
    runtime: Runtime, found: Finding, kernel: str, parameters: bytes, site: Frames
) -> Finding:
    """For an access that belongs to no allocation. Only the host's process can tell what the host owns."""
    words = struct.unpack_from(f"{len(parameters) // 8}Q", parameters)
    regions = [runtime.memory.near(word) for word in words if runtime.channel.is_readable(word)]
    hosts = [region for region in regions if region is None or region.space == "host"]
    if not hosts:
        return found
    names = " and ".join(region.name for region in hosts if region)
    return replace(
        found,
        message=f"{kernel} was given a pointer to host memory{names and f' ({names})'}, and used it",
        hint="A kernel can reach only memory from cudaMalloc and its relatives.",
        sites=(*found.sites, Site(mark(site), 0, "launched here")),
        topic=f"{HOST_TOPIC}'s pointer",
    )


@api("cudaFuncSetAttribute")
def set_attribute(runtime: Runtime, stub: Pointer, attribute: Int, value: Int) -> None:
    kernel = _kernel(runtime, stub)
    if attribute == MAX_DYNAMIC_SHARED:
        most = limits.MOST_SHARED_BYTES - _about(runtime, kernel).static_shared_bytes
        if not 0 <= value <= most:
            raise Failed(f"{value} bytes of dynamic shared memory is more than the {most} that there are")
        kernel.dynamic_limit = value


@api("cudaFuncGetAttributes")
def get_attributes(runtime: Runtime, out: Pointer, stub: Pointer) -> None:
    kernel = _kernel(runtime, stub)
    static = _about(runtime, kernel).static_shared_bytes
    bounds = runtime.hardware.program(kernel.module).module.kernels[kernel.symbol].directives.get("maxntid")
    threads = min(math.prod(bounds or [limits.MOST_THREADS]), limits.MOST_THREADS)
    dynamic = limits.DEFAULT_SHARED_BYTES - static if kernel.dynamic_limit is None else kernel.dynamic_limit
    versions = EMULATED_CAPABILITY, EMULATED_CAPABILITY
    runtime.store(out, "3Q7i", static, 0, 0, threads, REGISTERS, *versions, 0, dynamic, -1)


@api(
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor", "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"
)
def get_occupancy(runtime: Runtime, out: Pointer, stub: Pointer, threads: Int, dynamic: Size) -> None:
    kernel = _kernel(runtime, stub)
    if threads <= 0:
        raise Failed("a block needs at least one thread")
    shared = dynamic + _about(runtime, kernel).static_shared_bytes
    by_threads = queries.PROCESSOR_THREADS // (threads + -threads % 32)
    by_memory = queries.PROCESSOR_SHARED_BYTES // max(shared, 1)
    runtime.store(out, "i", min(by_threads, by_memory, queries.PROCESSOR_BLOCKS))
