"""Runs the assignment's reference, through the same builds and backends as a student's code."""

from collections.abc import Mapping
from functools import cache
from pathlib import PurePosixPath

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from grader.backends.records import Execution, FunctionCall, Job, KernelCall, Values
from grader.cache import digest
from grader.cases.plan import Case
from grader.cases.shapes import extents_of
from grader.errors import MachineError, UsageError
from grader.findings import Finding, errors
from grader.intake import Submission
from grader.judge.calls import call_of
from grader.judge.code import Code, Purpose, Runnable
from grader.judge.machine import Machine
from grader.spec.assignment import Assignment, reference_of
from grader.spec.models import Arg, Part
from grader.spec.parts import arrays, leaves
from grader.spec.types import DTYPES

INSTRUCTIONS = 2_000_000_000
SECONDS = 1800


class Measures(Struct, frozen=True):
    """What tolerances and budgets are scaled by."""

    instructions: int = 0
    magnitudes: dict[str, float] = field(default_factory=dict)
    """For each float output, its greatest value when no terms cancel."""
    whole_inputs: bool = False


class References:
    def __init__(self, assignment: Assignment, machine: Machine) -> None:
        self._assignment, self._machine = assignment, machine
        self.identity = cache(self._identity)
        self._mentions = cache(self._is_mentioned)
        self.code = cache(self._start_code)

    def _identity(self, name: str) -> str:
        part = self._assignment.parts[name]
        reference = reference_of(part) if _has_expected_arrays(part) else None
        if reference is None:
            return ""
        files = self._assignment.files
        return digest(_as_part(part), files.get(reference.file), self._assignment.files_in(part.provided))

    def key(self, case: Case) -> object:
        """All but the inputs that decides the expected outputs.

        Cases that differ in nothing that the reference gets, such as a wrapper's block size, share theirs.
        """
        if not self.identity(case.part):
            return None
        call = _call(_as_part(self._assignment.parts[case.part]), case, {}, "")
        compilers = [it.toolchain for it in (self._machine.workshop, self._machine.gpu_workshop) if it]
        return self.identity(case.part), self._used_defines(case.part, case.defines), call, compilers

    def _start_code(self, name: str) -> tuple[Part, Code]:
        part = self._assignment.parts[name]
        reference = reference_of(part)
        assert reference
        if reference.file not in self._assignment.files:
            raise UsageError("a student pack holds expected outputs only for its own cases and its own seed")
        own = _as_part(part)
        submission = Submission(files={own.files[0]: self._assignment.files[reference.file]})
        return own, Code(replace(self._assignment, parts={name: own}), self._machine, submission)

    def run(self, case: Case, start: Mapping[str, Values]) -> tuple[dict[str, Values], Measures]:
        if not _has_expected_arrays(self._assignment.parts[case.part]):
            return {}, Measures()
        magnitudes = self._magnitudes(case, start)
        execution = self._execute(case, start)
        for name, values in execution.outputs.items():
            if values.dtype.kind == "f" and values.size and np.isnan(values.max()):
                raise UsageError(f"the reference gave NaN in {name} at {case.label}, and NaN never passes")
        whole_inputs = all(_is_whole(values) for values in start.values())
        instructions = sum(launch.totals.instructions for launch in execution.launches)
        return execution.outputs, Measures(instructions, magnitudes, whole_inputs)

    def _magnitudes(self, case: Case, start: Mapping[str, Values]) -> dict[str, float]:
        """Rounding error follows the size of the terms, which a small result says nothing about."""
        outputs = [array for array in arrays(self._assignment.parts[case.part]) if array.role != "input"]
        if not any(DTYPES[array.type].startswith("float") and not array.tolerance for array in outputs):
            return {}
        unsigned = {name: np.abs(it) if it.dtype.kind == "f" else it for name, it in start.items()}
        execution = self._execute(case, unsigned)
        floats = {name: it for name, it in execution.outputs.items() if it.dtype.kind == "f"}
        return {name: float(np.abs(it).max(initial=0, where=np.isfinite(it))) for name, it in floats.items()}

    def gpu_build_error(self) -> Finding | None:
        """Of a reference that builds for the emulator. A pack has none, and needs none."""
        for name, part in self._assignment.parts.items():
            if self.identity(name) and not self._assignment.pack:
                usual, for_gpu = (self._runnable(name, part.defines, it) for it in ("emulator", "gpu"))
                if not errors(usual.build.findings) and (found := errors(for_gpu.build.findings)):
                    return found[0]
        return None

    def _runnable(self, name: str, defines: Mapping[str, int], purpose: Purpose) -> Runnable:
        return self.code(name)[1].runnable(name, self._used_defines(name, defines), purpose)

    def _used_defines(self, name: str, defines: Mapping[str, int]) -> dict[str, int]:
        return {define: value for define, value in defines.items() if self._mentions(name, define)}

    def _execute(self, case: Case, start: Mapping[str, Values]) -> Execution:
        # The emulator first, so that small cases expect the same on every machine.
        execution = self._execute_on(case.gpu_only, case, start)
        if unsupported := [found for found in execution.findings if found.kind == "unsupported"]:
            if not self._machine.gpu:
                raise MachineError(f"the reference needs a GPU: {unsupported[0].message}")
            execution = self._execute_on(True, case, start)
        # A race that the optimiser invented is not the author's; `validate` looks for real ones.
        _demand_clean(tuple(it for it in execution.findings if it.kind != "race"), f" at {case.label}")
        return execution

    def _execute_on(self, gpu: bool, case: Case, start: Mapping[str, Values]) -> Execution:
        part = self.code(case.part)[0]
        runnable = self._runnable(case.part, case.defines, "gpu" if gpu else "emulator")
        build = runnable.build
        _demand_clean(build.findings, "")
        unsupported = [found for found in build.findings if found.kind == "unsupported"]
        if gpu and not build.gpu_binary and unsupported:
            raise MachineError(f"the reference cannot be built on this machine: {unsupported[0].message}")
        if not gpu and unsupported:
            return Execution(False, tuple(unsupported))
        zeros = {it.name: np.zeros(extents_of(it, case.values), DTYPES[it.type]) for it in arrays(part)}
        call = _call(part, case, zeros | dict(start), runnable.symbol)
        execution = self._machine.run(Job(build, call, INSTRUCTIONS, SECONDS), on_gpu=gpu)
        if gpu and self._machine.gpu_is_older and (failed := errors(execution.findings)):
            raise MachineError(
                f"the reference fails at {case.label} on this GPU, which may be too old for it: "
                f"{failed[0].message}. Fix: use --backend emulator"
            )
        return execution

    def _is_mentioned(self, name: str, define: str) -> bool:
        """Saves a build for each value of a define that the reference never looks at."""
        part = self._assignment.parts[name]
        reference = reference_of(part)
        if reference is None:
            return False
        texts = [
            self._assignment.files.get(reference.file, b""),
            str(reference.kernel or part.kernel).encode(),
        ]
        # A provided header may only declare a parameter of that name.
        provided = self._assignment.files_in(part.provided).values() if define not in part.params else ()
        return any(define.encode() in text for text in [*texts, *provided])


def _call(part: Part, case: Case, start: Mapping[str, Values], symbol: str) -> KernelCall | FunctionCall:
    return call_of(part, replace(case, memory=None) if part.kernel else case, start, symbol)


def _has_expected_arrays(part: Part) -> bool:
    own_data = part.program is not None and part.program.picks_own_data
    return not own_data and any(array.role != "input" for array in arrays(part))


def _as_part(part: Part) -> Part:
    reference = reference_of(part)
    assert reference
    own = replace(part, files=[PurePosixPath(reference.file).name], included=[], reference=None, program=None)
    if reference.kernel:
        own = replace(own, kernel=reference.kernel, function=None, adapter=None, link=[])
    known = {arg.name: arg for arg in [*part.args, *leaves(part.args)]}
    args = part.args
    if reference.args is not None:
        args = [
            known.get(str(item)) or Arg(name=f"_{position}", type="int", value=item)
            for position, item in enumerate(reference.args)
        ]
    if own.kernel:
        args = [replace(arg, role="output", shape=[]) if arg.role == "result" else arg for arg in args]
    return replace(own, args=args, launch=reference.launch or part.launch)


def _is_whole(values: Values) -> bool:
    """By a sample: arrays are filled from one distribution."""
    sample = values.reshape(-1)[:4096]
    return values.dtype.kind != "f" or bool((sample == np.rint(sample)).all())


def _demand_clean(findings: tuple[Finding, ...], where: str) -> None:
    for found in errors(findings):
        place = f"{found.file}:{found.line}: " if found.line else ""
        raise UsageError(f"the assignment's reference fails{where}: {place}{found.kind}: {found.message}")
