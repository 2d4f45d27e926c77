"""A PTX emulator that checks every access.

ptx/       text to records              native/    Python routines to machine code
isa/       what instructions compute    runtime/   scheduling, calls, barriers, memory
lowering/  functions to LLVM IR         checks/    one file for each check
explain/   events to findings
"""

from grader.backends.emulator.allocations import Allocation
from grader.backends.emulator.device import BUDGET, Device
from grader.backends.emulator.launch import Outcome
from grader.backends.emulator.program import KernelInfo, Program
from grader.backends.emulator.runtime.library import library

__all__ = ["BUDGET", "Allocation", "Device", "KernelInfo", "Outcome", "Program", "prepare"]


def prepare() -> None:
    """Loads the runtime, compiling it if need be. After this the emulator needs no files."""
    library()
