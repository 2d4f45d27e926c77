"""What passes between the run and the processes that grade, on this machine or another."""

from msgspec import Struct, field

from grader.cache import code_digest
from grader.errors import ExitStatus
from grader.judge.options import Options
from grader.spec.assignment import Assignment


class Setup(Struct, frozen=True):
    """All that a process needs besides the submissions, so that no disk has to be shared."""

    run: str
    """Tells this run from others on the same cluster."""
    version: str
    assignment: Assignment
    options: Options
    code: str = field(default_factory=code_digest)


class Equipment(Struct, frozen=True):
    backends: tuple[str, ...]
    compilers: str
    notices: tuple[str, ...] = ()


class Fault(Struct, frozen=True):
    message: str
    status: ExitStatus = ExitStatus.MACHINE
    general: bool = False
    """It has nothing to do with the submission, so grading the next one is pointless."""
