"""Grades submissions: the one way from an assignment and a submission to a result."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from grader import __version__, cache
from grader.cases.plan import Case, cases_of, relabel
from grader.cases.timed import repeats_of, sweep_lines
from grader.errors import UsageError
from grader.intake import Submission
from grader.judge.code import Code
from grader.judge.machine import Machine
from grader.judge.options import Options
from grader.result.model import Provenance, Result, Unchecked
from grader.result.scoring import score
from grader.spec.assignment import Assignment
from grader.spec.expressions import ExpressionError
from grader.spec.models import Group

if TYPE_CHECKING:
    from grader.judge.control import Control
    from grader.judge.samples import Samples


class Judge:
    """One for each process. It keeps its workers warm from one submission to the next."""

    def __init__(self, assignment: Assignment, options: Options) -> None:
        self.assignment, self.options = assignment, options
        if assignment.pack and assignment.pack.seed != options.seed:
            raise UsageError("a pack holds the cases of one seed only, so leave --seed out")
        self.machine = Machine(options)
        if (
            self.machine.gpu
            and self.machine.gpu_workshop
            and (found := self.samples.references.gpu_build_error())
        ):
            self.machine.do_without(
                self.machine.gpu, f"the reference cannot be built for it: {found.message}"
            )
        with self._blaming_the_spec():
            self.plan = {group.name: self._cases(group) for group in assignment.spec.groups}
        if options.only is not None:
            self._keep_only(options.only)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.machine.close()

    def left_out(self, group: Group) -> Unchecked | None:
        if self.assignment.pack and group.name in self.assignment.pack.withheld:
            return "hidden" if group.hidden else "opt-in" if group.opt_in else "gpu-only"
        if group.hidden and self.options.secret is None:
            return "hidden"
        if group.opt_in and not self.options.slow:
            return "opt-in"
        return "gpu-only" if group.needs_gpu and not self.machine.gpu else None

    def _cases(self, group: Group) -> list[Case]:
        if self.left_out(group):
            return []
        secret = self.options.secret if group.hidden else None
        return cases_of(self.assignment, group, self.options.seed if secret is None else secret)

    def _keep_only(self, label: str) -> None:
        public = [group.name for group in self.assignment.spec.groups if not group.hidden]
        planned = [(name, case) for name in public for case in self.plan[name]]
        exact = [(name, case) for name, case in planned if case.label == label]
        reshaped = (
            (name, replace(new, require=()))
            for name, case in planned
            if (new := relabel(self.assignment, case, label))
        )
        chosen = exact or [found for found in [next(reshaped, None)] if found]
        if not chosen:
            example = f", such as '{planned[0][1].label}'" if planned else ""
            raise UsageError(f"there is no case '{label}'. Give a label from the report{example}")
        self.plan = {name: [case] for name, case in chosen}

    @cached_property
    def samples(self) -> "Samples":
        from grader.judge.packed import PackedSamples
        from grader.judge.reference import References
        from grader.judge.samples import Samples

        source = PackedSamples if self.assignment.pack else Samples
        return source(self.assignment, References(self.assignment, self.machine))

    def prepare(self) -> None:
        """Makes all the test data now, so that a class's workers find it ready."""
        with self._blaming_the_spec():
            for case in [*chain.from_iterable(self.plan.values()), *self._timed_cases()]:
                self.samples.get(case)

    def _timed_cases(self) -> Iterator[Case]:
        for group in self.assignment.spec.groups:
            for case in self.plan.get(group.name, []) if group.speed else []:
                yield from repeats_of(case)
        for sweep in self.assignment.spec.sweeps if self.machine.gpu and self.options.timings else []:
            for cases in sweep_lines(self.assignment, sweep, self.options.seed, self.options.slow).values():
                yield from cases

    def start(self, submission: Submission) -> Code:
        """Sets its compilers running."""
        code = Code(self.assignment, self.machine, submission)
        for cases in self.plan.values():
            for case in cases:
                code.start(case.part, case.defines)
                code.start(case.part, case.defines, "gpu")
        return code

    def grade(self, submission: Submission) -> Result:
        with self._running():
            code = self.start(submission)
            # NumPy and LLVM load while the compilers run.
            from grader.judge.marking import Marking

            result = Marking(self, code, submission).result(self._provenance(submission))
            if self.options.control and (lost := _groups_with_failures(result)):
                self._control.vouch_for([self.plan.get(name, []) for name in lost], code)
        return score(result, self.assignment.spec)

    def vouch_for_all(self) -> None:
        """Raises unless the assignment is fit to be handed out, or to grade a class with."""
        from grader.judge.idle import refuse_free_points

        with self._running():
            refuse_free_points(self.assignment, self.samples, self.plan, self.options.sandbox)
            self._control.vouch_for(list(self.plan.values()))

    @cached_property
    def _control(self) -> "Control":
        from grader.judge.control import Control

        return Control(self.assignment, self.machine, self.samples)

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            with cache.undisturbed(), self._blaming_the_spec():
                yield
        finally:
            self.machine.release()
            self.machine.clear_builds()

    def _provenance(self, submission: Submission) -> Provenance:
        return Provenance(
            grader=__version__,
            assignment=self.assignment.location,
            assignment_hash=self.assignment.fingerprint,
            source_hash=submission.digest,
            seed=self.options.seed,
            compiler=self.machine.compilers,
            backends=self.machine.backend_names,
            device=self.machine.gpu.name if self.machine.gpu else None,
            sandboxed=self.options.sandbox.enabled,
        )

    @contextmanager
    def _blaming_the_spec(self) -> Iterator[None]:
        try:
            yield
        except ExpressionError as error:
            raise UsageError(f"{self.assignment.location}: {error}") from None


def _groups_with_failures(result: Result) -> list[str]:
    return [
        group.name
        for group in result.groups
        if group.unchecked == "provided" or any(case.verdict in ("failed", "lucky") for case in group.cases)
    ]
