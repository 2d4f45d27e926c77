"""Times measured on a GPU."""

from msgspec import Struct


class Point(Struct, frozen=True):
    x: float
    milliseconds: float | None
    """The median. None when there is no time, and `note` says why."""
    spread: float = 0.0
    """The interquartile range, in milliseconds."""
    rate: float | None = None
    note: str = ""


class Series(Struct, frozen=True):
    label: str
    points: tuple[Point, ...]


class Timing(Struct, frozen=True):
    """One sweep."""

    title: str
    x_label: str = ""
    rate_unit: str = ""
    """GFLOP/s or GB/s."""
    series: tuple[Series, ...] = ()
    conclusions: tuple[str, ...] = ()
    """Such as the best block size, or a speed-up."""
    skipped: str = ""
    """Why it did not run."""


class SpeedRatio(Struct, frozen=True):
    """The student's time against the baseline's, on one case."""

    milliseconds: float
    baseline_milliseconds: float
    ratio: float
    spread: float = 0.0
    """The interquartile range of the student's times, in milliseconds."""
