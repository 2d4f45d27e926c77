"""Runs compilers and student code confined and within limits. docs/security.md says what is promised.

    grader --fork--> warden --fork--> child (confined; leads its own process group)

The warden is the grader's own code. It collects the child's output, enforces the limits that the kernel
cannot, and ends the whole group when the child ends or the grader dies.
"""

from grader.sandbox.child import SYSTEM_PATH
from grader.sandbox.confine import missing
from grader.sandbox.process import Process, Sandbox
from grader.sandbox.records import Finished, Policy, Stopped, Target

__all__ = ["SYSTEM_PATH", "Finished", "Policy", "Process", "Sandbox", "Stopped", "Target", "missing"]
