"""Turns addresses in a student's program into files, lines and names.

Whoever makes a finding knows only the call stack, and leaves marks. The grader fills them in afterwards,
since reading debug information takes a process of its own.
"""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from grader.build.host.records import SOURCE_ROOT, Manifest
from grader.findings import Finding, Site
from grader.sandbox import Policy, Sandbox

Frames = tuple[int, ...]
Place = tuple[str, int]

MARK = re.compile(r"<@(\d+):([0-9a-f,]*)>")
_LINE = re.compile(rf"{SOURCE_ROOT}/(.+):([1-9]\d*)")


def mark(frames: Frames, number: int = 0) -> str:
    """As a finding's or a site's file, it stands for the student's line.

    In a text, it stands for the variable that this line's allocation, the `number`th, is stored in.
    """
    return f"<@{number}:{','.join(f'{frame:x}' for frame in frames)}>"


def reworded(found: Finding, change: Callable[[str], str]) -> Finding:
    sites = tuple(replace(site, note=change(site.note)) for site in found.sites)
    texts = {name: change(getattr(found, name)) for name in ("message", "hint", "topic")}
    return replace(found, sites=sites, **texts)


class Places:
    def __init__(self, sandbox: Sandbox, program: str, manifest: Manifest) -> None:
        self._sandbox, self._program, self._pointers = sandbox, program, manifest.pointers
        self._addr2line, needed = manifest.addr2line, manifest.addr2line_libraries
        self._policy = Policy(read=tuple(map(Path, needed.files)), env=needed.environment)
        self._known: dict[str, Place | None] = {}

    def fill_in(self, findings: Sequence[Finding]) -> tuple[Finding, ...]:
        self._look_up(text for found in findings for text in _texts(found))
        by_cause: dict[object, Finding] = {}
        for found in map(self._filled, findings):
            if found.cause not in by_cause or found.severity == "error" != by_cause[found.cause].severity:
                by_cause[found.cause] = found
        return tuple(by_cause.values())

    def named(self, text: str) -> str:
        self._look_up([text])
        return MARK.sub(self._name, text)

    def _filled(self, found: Finding) -> Finding:
        file, line = self._place(found.file or "", found.line or 0) or (None, None)
        placed = ((self._place(site.file, site.line), site.note) for site in found.sites)
        sites = tuple(Site(*place, note) for place, note in placed if place)
        return reworded(replace(found, file=file, line=line or None, sites=sites), self.named)

    def _place(self, file: str, line: int = 0) -> Place | None:
        if marked := MARK.fullmatch(file):
            return next(filter(None, map(self._known.get, marked[2].split(","))), None)
        return (file, line) if file else None

    def _name(self, marked: re.Match[str]) -> str:
        file, line = self._place(marked[0]) or ("", 0)
        return self._pointers.get(file, {}).get(line, f"allocation{marked[1]}")

    def _look_up(self, texts: Iterable[str]) -> None:
        wanted = {frame for text in texts for marked in MARK.finditer(text) for frame in marked[2].split(",")}
        if not (new := sorted(wanted - self._known.keys() - {""})):
            return
        self._known.update(dict.fromkeys(new))
        # As its input, because the sandbox's user may be one who cannot enter the cache.
        command = [self._addr2line, "-a", "-i", "-e", "/dev/stdin", *new[:4096]]
        listing = self._sandbox.run(command, self._policy, stdin=Path(self._program)).stdout
        for paragraph in re.split(r"^0x0*", listing.decode(errors="replace"), flags=re.M)[1:]:
            places = ((os.path.normpath(file), int(line)) for file, line in _LINE.findall(paragraph))
            own = (place for place in places if place[0] in self._pointers)
            self._known[paragraph.partition("\n")[0]] = next(own, None)


def _texts(found: Finding) -> list[str]:
    return [found.file or "", found.message, found.hint, *(site.file + site.note for site in found.sites)]
