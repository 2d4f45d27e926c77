"""The cases of each group. The same assignment and seed always give the same ones."""

import math
import re
from collections.abc import Iterator
from itertools import product

from msgspec import Struct, field
from msgspec.structs import replace

from grader.cases.shapes import Shape, ShapeSpace
from grader.errors import UsageError
from grader.spec.assignment import Assignment
from grader.spec.models import Data, Group, Memory, Requirement, Selection
from grader.spec.parts import data_of, dimensions, listed, selections
from grader.spec.sizes import MAX_CASES_PER_GROUP, SizeLimit


class Case(Struct, frozen=True):
    part: str
    shape: Shape
    defines: dict[str, int]
    params: dict[str, float]
    seed: int
    variant: str = ""
    """How its settings differ from the part's own."""
    data: dict[str, Data] = field(default_factory=dict)
    memory: Memory | None = None
    tiles: Shape = field(default_factory=dict)
    require: tuple[Requirement, ...] = ()
    gpu_only: bool = False

    @property
    def values(self) -> dict[str, float]:
        return {**self.defines, **self.params, **self.shape}

    @property
    def label(self) -> str:
        shape = [f"{name}={size}" for name, size in self.shape.items()]
        return " ".join(filter(None, [self.part, *shape, self.variant])) or "the only case"

    @property
    def whole_tiles(self) -> bool:
        return all(size % self.tiles[name] == 0 for name, size in self.shape.items())

    @property
    def size(self) -> tuple[int, bool]:
        """For sorting: at equal sizes, the part's own settings are the simpler."""
        return math.prod(self.shape.values()), bool(self.variant)


def cases_of(assignment: Assignment, group: Group, seed: int) -> list[Case]:
    cases: list[Case] = []
    for selection in selections(group):
        found = list(select(assignment, selection, seed, group.gpu_only))
        if not found:
            raise UsageError(f"group `{group.name}` has no cases: its constraints rule out every shape")
        cases += found
    if len(cases) > MAX_CASES_PER_GROUP:
        raise UsageError(f"group `{group.name}` has {len(cases)} cases; the limit is {MAX_CASES_PER_GROUP}")
    return cases


def select(assignment: Assignment, selection: Selection, seed: int, gpu_only: bool = False) -> Iterator[Case]:
    name = assignment.part_name(selection.part)
    part = assignment.parts[name]
    usual: dict[str, float] = {**part.defines, **part.params}
    varied = {key: listed(values) for key, values in {**selection.defines, **selection.params}.items()}
    data = {array: data_of(how) for array, how in selection.data.items()}
    limit = SizeLimit(part, gpu_only)
    for combination in product(*varied.values()):
        settings = usual | dict(zip(varied, combination, strict=True))
        changes = [f"{key}={value}" for key, value in settings.items() if usual.get(key) != value]
        changes += [f"{array}:{how.kind}" for array, how in data.items()]
        space = ShapeSpace(part, selection, settings)
        template = Case(
            part=name,
            shape={},
            defines={key: int(value) for key, value in settings.items() if key not in part.params},
            params={key: settings[key] for key in part.params},
            seed=seed,
            variant=" ".join(changes),
            data=data,
            memory=selection.memory,
            tiles={axis.name: axis.tile for axis in space.axes},
            require=tuple(selection.require),
            gpu_only=gpu_only,
        )
        yield from (_within(limit, replace(template, shape=shape)) for shape in space.shapes(seed))


def _within(limit: SizeLimit, case: Case) -> Case:
    if excess := limit.excess(case.values):
        raise UsageError(excess)
    return case


def case_at(assignment: Assignment, part: str | None, shape: Shape, seed: int) -> Case:
    """One shape with the part's own settings."""
    return next(select(assignment, Selection(part=part, shapes=[dict(shape)]), seed))


def relabel(assignment: Assignment, case: Case, label: str) -> Case | None:
    """The case with this label, if it differs from `case` in its shape at most."""
    sizes = dict(re.findall(r"(\w+)=(\d{1,100})", label))
    names = dimensions(assignment.parts[case.part])
    if not set(names) <= set(sizes):
        return None
    reshaped = replace(case, shape={name: int(sizes[name]) for name in names})
    if sorted(reshaped.label.split()) != sorted(label.split()):
        return None
    return _within(SizeLimit(assignment.parts[case.part], case.gpu_only), reshaped)
