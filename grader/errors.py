"""The grader's own failures. What a student got wrong is a `Finding`, never an exception."""

from enum import IntEnum


class ExitStatus(IntEnum):
    PASSED = 0
    FELL_SHORT = 1
    USAGE = 2
    MACHINE = 3


class GraderError(Exception):
    """The message names the cause and the fix, and is shown without a traceback."""

    status: ExitStatus


class UsageError(GraderError):
    """A wrong call, or an invalid assignment or instructor's file."""

    status = ExitStatus.USAGE


class ControlError(UsageError):
    """Code that the assignment holds to be right fails, so nobody can be graded."""


class MachineError(GraderError):
    """The grader or the machine could not do its part. Says nothing about the student."""

    status = ExitStatus.MACHINE
