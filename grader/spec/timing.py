"""What a spec says about timing, which happens on a GPU only."""

from grader.spec.base import Model


class Speed(Model, frozen=True, kw_only=True):
    """Points for speed."""

    baseline: str
    """The submission to compare with, timed in the same run."""
    bands: dict[float, float]
    """Largest ratio of time to the baseline's -> share of the points."""


class Sweep(Model, frozen=True, kw_only=True):
    """A plot and a table of times."""

    title: str
    """The heading in the report."""
