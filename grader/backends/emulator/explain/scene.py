"""What is known about a running launch: its threads, its arrays, and the findings so far."""

from math import prod

from grader.backends.emulator import addresses
from grader.backends.emulator.allocations import Allocation, GlobalMemory
from grader.backends.emulator.explain.names import Array, source_name
from grader.backends.emulator.lowering.layout import Layout, pack
from grader.backends.emulator.native import LANES
from grader.backends.emulator.program import Program
from grader.backends.emulator.ptx import Named, Variable
from grader.backends.emulator.runtime.state import Launch, Region, Space, Warp
from grader.findings import Finding, Kind, Severity, Site

MOST_FINDINGS = 40
"""Of each kind and severity in one launch."""


class Scene:
    def __init__(
        self, memory: GlobalMemory, program: Program, layout: Layout, launch: Launch, parameters: bytes
    ) -> None:
        self.memory, self.program, self.layout, self.launch = memory, program, layout, launch
        self.findings: dict[object, Finding] = {}
        self._parameters = parameters

    def report(
        self,
        kind: Kind,
        place: int,
        message: str,
        hint: str = "",
        topic: str = "",
        severity: Severity = "error",
        sites: list[tuple[int, str]] | None = None,
    ) -> None:
        places = self.program.places.all
        notes = [(places[number], note) for number, note in sites or ()]
        known = tuple(Site(at.file, at.line, note) for at, note in notes if at.file and at.line)
        finding = Finding(kind, message, severity, places[place].file, places[place].line, hint, known, topic)
        first = self.findings.get(finding.cause)
        alike = sum((other.kind, other.severity) == (kind, severity) for other in self.findings.values())
        if alike < MOST_FINDINGS and (first is None or (first.severity, severity) == ("warning", "error")):
            self.findings[finding.cause] = finding

    def stop(self, kind: Kind, place: int, message: str, hint: str = "", topic: str = "") -> None:
        self.report(kind, place, message, hint, topic)
        self.launch.stopped = True

    def conclusions(self) -> tuple[Finding, ...]:
        """Where a read races with the write that it needed, calling the memory unset would mislead."""
        findings = self.findings.values()
        # Only a -G build's races are certain.
        races = [f for f in findings if (f.kind, f.severity) == ("race", "error") and self.program.is_debug]
        racing = {
            (site.file, site.line, f.topic.partition(" and line")[0]) for f in races for site in f.sites
        }
        return tuple(
            f for f in findings if f.kind != "uninitialized-read" or (f.file, f.line, f.topic) not in racing
        )

    def thread(self, index: int) -> str:
        return f"thread {_coordinates(index, self.launch.block[0], self.launch.block[1])}"

    def block(self, index: int) -> str:
        return f"block {_coordinates(index, self.launch.grid[0], self.launch.grid[1])}"

    def who(self, warp: Warp, lane: int) -> str:
        return f"{self.thread(LANES * warp.index + lane)} of {self.block(warp.block.index)}"

    def allocation_name(self, address: int) -> str:
        allocation = self.memory.find(address)
        return allocation.name if allocation else ""

    def shared_variable(self, region: Region) -> Variable:
        return self.layout.shared[(region.start - addresses.SHARED_WINDOW) >> addresses.SHARED_SLOT_BITS]

    def array(self, warp: Warp, region: Region, offset: int, width: int) -> Array:
        """The array at or nearest to an offset. Without a known type, an element is `width` bytes."""
        if region.space == Space.SHARED:
            variable = self.shared_variable(region)
            named = self.program.names.variables.get(variable.name)
            guess = Named(source_name(variable.name), (0,) if variable.is_array else (), width)
            return _declared(named or guess, 0, region.size, width)
        if region.space == Space.LOCAL:
            return self._local_array(warp, region, offset, width)
        if region.space == Space.PARAMETER:
            return Array("", "the kernel's parameters", 0, region.size, width)
        return self.global_array(self.memory.live[addresses.global_slot(region.start)], width)

    def global_array(self, allocation: Allocation, width: int) -> Array:
        element = allocation.region.element
        if named := self.program.names.variables.get(allocation.symbol):
            return _declared(named, 0, allocation.size, width)
        if allocation.name:
            shape = () if allocation.symbol and element == allocation.size else allocation.shape or None
            return Array(allocation.name, "", 0, allocation.size, element or width, shape)
        names = self.program.names.parameters.get(self.layout.kernel.name, ())
        for index, parameter in enumerate(self.layout.kernel.parameters):
            at = self.layout.parameter_offsets[parameter.name]
            value = int.from_bytes(self._parameters[at : at + 8], "little")
            if parameter.size == 8 and value == allocation.address:
                named = names[index] if index < len(names) and names[index].shape else Named("", (0,), 0)
                phrase = f"the array passed as argument {index + 1}"
                return Array(named.name, phrase, 0, allocation.size, element or named.element_size or width)
        phrase = "memory from malloc" if allocation.on_heap else "a device array"
        return Array("", phrase, 0, allocation.size, element or width)

    def _local_array(self, warp: Warp, region: Region, offset: int, width: int) -> Array:
        frame = warp.frame
        while frame.depth > (region.start >> addresses.LOCAL_SLOT_BITS) % addresses.DEEPEST_CALL:
            frame = frame.caller
        function = list(self.layout.module.functions.values())[frame.function.pointer - addresses.FUNCTIONS]
        depots, _ = pack(self.layout.local_variables(function))
        inside = offset if 0 <= offset < region.size else 0
        for depot, at in depots.items():
            for start, variable in self.program.names.locals.get(depot, ()):
                array = _declared(variable, at + start - region.first, 0, width)
                if array.start <= inside < array.start + array.size:
                    return array
        return Array("", "a local array", 0, region.size, width)


def _declared(named: Named, start: int, size: int, width: int) -> Array:
    element = named.element_size or width
    size = size or element * prod(named.shape)
    return Array(named.name, "", start, size, element, named.shape, is_nested=all(named.shape[1:]))


def _coordinates(index: int, width: int, height: int) -> str:
    return f"({index % width},{index // width % height},{index // width // height})"
