"""Samples that come out of a pack."""

from pathlib import Path
from typing import override

from grader import __version__, cache
from grader.cases.plan import Case
from grader.errors import UsageError
from grader.judge.samples import Samples
from grader.spec.assignment import Pack
from grader.spec.pack import members


def key_of(case: Case) -> str:
    return cache.digest(case.part, case.values, case.data, case.seed)


class PackedSamples(Samples):
    @property
    def _pack(self) -> Pack:
        assert self._assignment.pack
        return self._assignment.pack

    def _files(self, case: Case) -> dict[str, tuple[str, int]]:
        if (files := self._pack.cases.get(key_of(case))) is None:
            other = f", or install version {self._pack.grader} of the grader" * (
                self._pack.grader != __version__
            )
            raise UsageError(
                f"the pack does not hold the case '{case.label}', and has no reference to make it with. "
                f"Choose a case from your report{other}"
            )
        return files

    @override
    def folder(self, case: Case) -> Path:
        return cache.entry("samples", self._files(case), case.values)

    @override
    def _make(self, case: Case, folder: Path) -> None:
        with members(Path(self._pack.path)) as read:
            for name, (checksum, size) in self._files(case).items():
                data = read(checksum, size)
                if cache.digest(data) != checksum:
                    raise ValueError("the data of a case has changed")
                (folder / name).write_bytes(data)
