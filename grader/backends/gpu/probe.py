"""Which GPUs there are. A child asks, because a process that has started the driver cannot fork."""

import ctypes
import sys
from importlib.util import find_spec
from pathlib import Path

import msgspec

from grader.errors import MachineError
from grader.sandbox import Policy, Sandbox

INSTALL_PYCUDA = "in the grader's environment, with a CUDA toolkit's nvcc on PATH: pip install pycuda"
FIX_DRIVER = "Fix: check that `nvidia-smi` works and reinstall the driver if not, or use --backend emulator"
NO_DEVICE = 100
PROBE_SECONDS = 120


class Gpu(msgspec.Struct, frozen=True):
    name: str
    arch: str
    bus: str
    driver: tuple[int, int]
    """The newest CUDA that its driver supports."""


def driver_present() -> bool:
    """/dev/dxg is WSL's way to any maker's GPU, so it counts only with NVIDIA's library."""
    return Path("/dev/nvidiactl").exists() or Path("/usr/lib/wsl/lib/libcuda.so.1").exists()


def pycuda_present() -> bool:
    return find_spec("pycuda") is not None


def find_gpus(sandbox: Sandbox) -> list[Gpu]:
    """Empty on a machine without one. A driver that is there but does not work is an error."""
    if not driver_present():
        return []
    finished = sandbox.run(_report, Policy(seconds=PROBE_SECONDS, gpu=True))
    if finished.status != 0:
        said = finished.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it does not answer"
        raise MachineError(f"the NVIDIA driver does not work: {said}. {FIX_DRIVER}")
    return msgspec.json.decode(finished.stdout, type=list[Gpu])


def _report() -> None:
    # ctypes, not PyCUDA, so that a machine without PyCUDA can be told what it is missing.
    driver = ctypes.CDLL("libcuda.so.1")

    def number(function: str, *arguments: int) -> int:
        value = ctypes.c_int()
        if status := getattr(driver, function)(ctypes.byref(value), *arguments):
            sys.exit(f"{function} gave error {status}")
        return value.value

    def describe(index: int) -> Gpu:
        device, name = number("cuDeviceGet", index), ctypes.create_string_buffer(256)
        driver.cuDeviceGetName(name, len(name), device)
        major, minor = (number("cuDeviceGetAttribute", attribute, device) for attribute in (75, 76))
        version = number("cuDriverGetVersion")
        bus = ctypes.create_string_buffer(32)
        driver.cuDeviceGetPCIBusId(bus, len(bus), device)
        return Gpu(
            name.value.decode(),
            f"sm_{major}{minor}",
            bus.value.decode(),
            (version // 1000, version % 1000 // 10),
        )

    status = driver.cuInit(0)
    if status not in (0, NO_DEVICE):
        sys.exit(f"cuInit gave error {status}")
    gpus = [] if status else [describe(index) for index in range(number("cuDeviceGetCount"))]
    print(msgspec.json.encode(gpus).decode(), flush=True)
