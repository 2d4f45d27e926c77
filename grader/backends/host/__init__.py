"""Runs students' host code, always in a process of its own. docs/host-code.md says what is checked.

emulator:  grader <-> worker (stand-in runtime, emulator) <-> student's process
GPU:       grader <-> student's process (real runtime)
"""

from grader.backends.host.emulated import EmulatedHost
from grader.backends.host.gpu import GpuHost

__all__ = ["EmulatedHost", "GpuHost"]
