"""How long a case may run, and how much it may print and launch."""

from grader.backends.records import MOST_PRINTED, Execution
from grader.judge.samples import Sample

LEAST_INSTRUCTIONS = 5_000_000
TIMES_THE_REFERENCE = 200
"""A warp with one working lane needs 32 times the instructions, and a -G build about 10 times."""
OWN_SIZES_INSTRUCTIONS = 300_000_000
BYTES_PER_SECOND = 8 << 20
"""Slow enough for a program that reads and prints its data as text."""
HANGS_AT_FULL_BUDGET = 2
SHORTENED = 10
PRINTED_AFTER_FLOODS = 16 << 10
LAUNCHES_AFTER_FLOODS = 100


class Budget:
    """One submission's. Once it has hung twice it gets a tenth, or several times what its good cases took."""

    def __init__(self) -> None:
        self._hangs = self._print_floods = self._launch_floods = 0
        self._greatest_share = 0.0

    def instructions(self, sample: Sample) -> int:
        return int(_full_instructions(sample) * self._share())

    def seconds(self, stated: float, sample: Sample) -> float:
        return stated * self._share() + sample.bytes / BYTES_PER_SECOND

    def printed(self) -> int:
        return PRINTED_AFTER_FLOODS if self._is_endless(self._print_floods) else MOST_PRINTED

    def launches(self) -> int | None:
        return LAUNCHES_AFTER_FLOODS if self._is_endless(self._launch_floods) else None

    def _is_endless(self, floods: int) -> bool:
        """Each flood takes a second or more, so code that has never finished its kernels gets less room."""
        return floods >= HANGS_AT_FULL_BUDGET and not self._greatest_share

    def _share(self) -> float:
        if self._hangs < HANGS_AT_FULL_BUDGET:
            return 1.0
        return min(max(1 / SHORTENED, 4 * self._greatest_share), 1.0)

    def record(self, sample: Sample, execution: Execution) -> None:
        self._print_floods += any((it.kind, it.topic) == ("limit", "printf") for it in execution.findings)
        if any(found.kind == "timeout" for found in execution.findings):
            self._hangs += 1
            self._launch_floods += len(execution.launches) > LAUNCHES_AFTER_FLOODS
        elif execution.finished:
            used = sum(launch.totals.instructions for launch in execution.launches)
            self._greatest_share = max(self._greatest_share, used / _full_instructions(sample))


def _full_instructions(sample: Sample) -> int:
    if not sample.expected:
        return OWN_SIZES_INSTRUCTIONS
    # A reference that only a GPU can run has no count, so the data's size stands in for it.
    return LEAST_INSTRUCTIONS + TIMES_THE_REFERENCE * (sample.measures.instructions or sample.bytes)
