"""A case's inputs and expected outputs. They are made once, and kept on disk for the whole class."""

import math
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader import cache
from grader.backends.records import Values
from grader.cases.data import distribution, fill
from grader.cases.plan import Case
from grader.cases.shapes import extents_of
from grader.judge.reference import Measures, References
from grader.spec.assignment import Assignment
from grader.spec.expressions import evaluate
from grader.spec.models import Data
from grader.spec.parts import arrays
from grader.spec.types import DTYPES

MAPPED_FROM_BYTES = 1 << 20
MEASURES_FILE = "measures.json"


class Sample(Struct, frozen=True):
    folder: Path
    start: dict[str, Values]
    """Every array that does not start unset."""
    expected: dict[str, Values]
    measures: Measures

    @property
    def bytes(self) -> int:
        return sum(array.nbytes for array in [*self.start.values(), *self.expected.values()])


class Samples:
    def __init__(self, assignment: Assignment, references: References) -> None:
        self._assignment, self.references = assignment, references

    def get(self, case: Case) -> Sample:
        folder = self.folder(case)
        if not folder.is_dir():
            with cache.publishing(folder) as draft:
                self._make(case, draft)
        return self._load(case, folder)

    def folder(self, case: Case) -> Path:
        part = self._assignment.parts[case.part]
        described = [
            (it.name, it.type, extents_of(it, case.values), _resolved(distribution(it, part, case), case))
            for it in arrays(part)
        ]
        drawn_from = (case.seed, list(case.shape.values()), np.__version__)
        return cache.entry("samples", described, drawn_from, self.references.key(case))

    def _make(self, case: Case, folder: Path) -> None:
        part = self._assignment.parts[case.part]
        start = {}
        for array in arrays(part):
            if data := distribution(array, part, case):
                values = np.empty(extents_of(array, case.values), DTYPES[array.type])
                fill(values, array.name, data, case)
                start[array.name] = _store(values, folder / f"{array.name}.start")
        outputs, measures = self.references.run(case, start)
        for name, values in outputs.items():
            _store(values, folder / f"{name}.expected")
        (folder / MEASURES_FILE).write_bytes(msgspec.json.encode(measures))

    def _load(self, case: Case, folder: Path) -> Sample:
        found: dict[str, dict[str, Values]] = {"start": {}, "expected": {}}
        for array in arrays(self._assignment.parts[case.part]):
            for role, by_name in found.items():
                if (path := folder / f"{array.name}.{role}").exists():
                    by_name[array.name] = _read(path, DTYPES[array.type], extents_of(array, case.values))
        measures = msgspec.json.decode((folder / MEASURES_FILE).read_bytes(), type=Measures)
        return Sample(folder, found["start"], found["expected"], measures)


def _resolved(data: Data | None, case: Case) -> Data | None:
    """With numbers in place of its expressions."""
    if data is None:
        return None
    bounds = {"low": data.low, "high": data.high, "value": data.value}
    return replace(data, **{name: evaluate(it, case.values) for name, it in bounds.items() if it is not None})


def _store(values: Values, path: Path) -> Values:
    """Returns the stored array, so that the copy in memory can go."""
    with path.open("wb") as file:
        file.write(values.reshape(-1).data)
    return _read(path, values.dtype.name, values.shape)


def _read(path: Path, dtype: str, shape: tuple[int, ...]) -> Values:
    if math.prod(shape) * np.dtype(dtype).itemsize >= MAPPED_FROM_BYTES:
        return np.memmap(path, dtype, "r", shape=shape)
    return np.frombuffer(path.read_bytes(), dtype).reshape(shape)
