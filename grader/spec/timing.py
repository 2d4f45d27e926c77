"""What a spec says about timing, which happens on a GPU only."""

from typing import Annotated, Literal

from msgspec import Meta

from grader.spec.base import Expression, Model

Share = Annotated[float, Meta(ge=0, le=1)]


class Speed(Model, frozen=True, kw_only=True):
    """Points for speed. They need right values in every case of the same kernel or function."""

    baseline: str
    """The file or folder of a solution to compare with, timed in the same run."""
    bands: Annotated[dict[float, Share], Meta(min_length=1)]
    """Largest ratio of time to the baseline's -> share of the points, as in `{1.2: 1, 2: 0.5}`."""


class Baseline(Model, frozen=True, kw_only=True):
    """Other code with the part's signature, timed beside the student's."""

    label: str
    """Its name in the plot."""
    file: str
    """Its one source file."""
    memory: Literal["host", "device"] | None = None
    """Where its arrays are, if not where the student's are: `host` for a serial loop."""
    seconds: Annotated[float, Meta(gt=0)] | None = None
    """A time limit of its own, which `--slow` does not raise."""


class Sweep(Model, frozen=True, kw_only=True):
    """A plot and a table of times. It gives no points."""

    title: str
    """The heading in the report."""
    part: str | None = None
    """The kernel or function to time, if there are several parts."""
    x: str
    """The dimension, param or define along the plot's axis."""
    values: Annotated[list[Expression], Meta(min_length=1)]
    """Its values, from the quickest to the slowest if it is a dimension."""
    slow_values: list[Expression] = []
    """More values, which run only with `--slow`."""
    slow_takes: str = ""
    """How long those take, such as `about 3 minutes`."""
    at: dict[str, Expression] = {}
    """The other dimensions, and any params or defines to change. They may depend on `x`."""
    series: Annotated[dict[str, list[int]], Meta(max_length=1)] = {}
    """A param or define, and its values: one line for each."""
    against: list[Baseline] = []
    """More lines."""
    memory: Literal["host", "device"] | None = None
    """Another place for all arrays, such as `device` instead of `managed`."""
    flops: Expression | None = None
    """Floating-point operations in one call, to show GFLOP/s."""
    bytes: Expression | None = None
    """Bytes moved in one call, to show GB/s."""
    seconds: Annotated[float, Meta(gt=0)] = 5
    """A line ends before the size at which one call would take longer. With `--slow`, 30 times as long."""
