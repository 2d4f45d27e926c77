"""An autograder for CUDA assignments. `grader.check(assignment, submission)` grades one from Python."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"
__all__ = ["MachineError", "Report", "UsageError", "check"]

if TYPE_CHECKING:
    from grader.api import Report, check
    from grader.errors import MachineError, UsageError
else:

    def __getattr__(name: str) -> object:
        """On first use, since every command imports this package."""
        if name not in __all__:
            raise AttributeError(f"module 'grader' has no attribute '{name}'")
        return getattr(import_module("grader.api"), name)
