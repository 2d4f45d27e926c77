"""Which of the student's allocations holds which of the function's arguments."""

from collections import Counter

import numpy as np
from msgspec.structs import replace

from grader.backends.host.channel import Call
from grader.backends.host.places import MARK, mark, reworded
from grader.backends.host.runtime.memory import Memory, Region
from grader.backends.records import Array
from grader.backends.wire import raw
from grader.counters import LaunchRecord
from grader.findings import Finding


class Provenance:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.arguments: list[tuple[Array, int]] = []
        """The arrays of the function that is being called or watched, with their addresses."""
        self._copied: Counter[tuple[str, bool]] = Counter()
        self._suspects: dict[tuple[str, bool], tuple[int, Finding]] = {}

    def copied(self, address: int, size: int, region: Region, inwards: bool, call: Call) -> None:
        """`size` bytes went between a host `address` and the region."""
        array = next((array for array, start in self.arguments if 0 <= address - start < array.nbytes), None)
        if array is None:
            return
        self._memory.identify(region, array)
        self._copied[array.name, inwards] += size
        if size == np.prod(array.shape):
            needed = f"{array.name} takes {array.nbytes} bytes"
            message = f"{call.name} is given the number of elements, {size}, as its size, but {needed}"
            topic = "inputs" if inwards and array.role == "input" else "short"
            found = Finding("api-error", message, "warning", mark(call.frames), hint="Sizes are in bytes.")
            self._suspects[array.name, inwards] = array.nbytes, replace(found, topic=topic)

    def short_copies(self) -> list[Finding]:
        """Copies whose size was a count of elements, and which no other copy made up for."""
        return [found for key, (needed, found) in self._suspects.items() if self._copied[key] < needed]

    def recognise(self) -> None:
        """An input that came by another way, such as a loop into managed memory, is known by its contents."""
        unknown = [region for region in self._memory.live.values() if region.array is None]
        for array, _ in self.arguments:
            if (
                array.start is None
                or not array.nbytes
                or any(region.array is array and region.frames for region in self._memory.all())
            ):
                continue
            wanted = raw(array.start)
            for region in unknown:
                if region.space != "pinned" and np.array_equal(region.bytes[: wanted.size], wanted):
                    self._memory.identify(region, array)

    def renamed_uses(self, launches: list[LaunchRecord]) -> tuple[LaunchRecord, ...]:
        names = {region.name: region.array.name for region in self._memory.all() if region.array}
        return tuple(
            replace(run, arrays=tuple(replace(use, name=names.get(use.name, use.name)) for use in run.arrays))
            for run in launches
        )

    def renamed(self, findings: list[Finding]) -> list[Finding]:
        """A copy of another size keeps its own name, since the argument's would give wrong bounds."""
        whole = (it for it in self._memory.all() if it.array and it.bytes.size == it.array.nbytes)
        names = {region.name: region.array.name for region in whole if region.array}

        def rename(text: str) -> str:
            return MARK.sub(lambda marked: names.get(marked[0], marked[0]), text)

        return [
            found if found.kind in ("api-error", "leak", "crash") else reworded(found, rename)
            for found in findings
        ]
