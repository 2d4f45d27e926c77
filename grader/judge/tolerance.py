"""How far an element may be from the expected one."""

import math

import numpy as np
from msgspec import Struct

from grader.backends.records import Values
from grader.cases.data import terms_of
from grader.cases.plan import Case
from grader.judge.reference import Measures
from grader.spec.models import Arg, Part
from grader.spec.types import DTYPES

ROUNDINGS = 8
"""In epsilons. Summing signed terms in the worst usual order errs by about 0.2 epsilon of their magnitude."""
HALF_ROUNDINGS = 2
"""Eight epsilons of a half would be nearly 1% of the magnitude."""


class Allowance(Struct, frozen=True):
    absolute: float = 0.0
    relative: float = 0.0
    exact_sums: bool = False
    """The data is whole numbers whose sums this type holds exactly, so half a unit off is wrong."""

    def limit(self, expected: Values) -> Values:
        limit: Values = self.absolute + self.relative * np.abs(expected)
        return (
            np.where(expected == np.rint(expected), np.minimum(limit, 0.25), limit)
            if self.exact_sums
            else limit
        )

    def error(self, expected: Values, actual: Values) -> Values:
        """As a multiple of the limit, so that above 1 is wrong. Infinite for NaN."""
        same = expected == actual
        if self.absolute == self.relative == 0:
            return np.where(same, 0.0, np.inf)
        wide = expected.astype(np.float64)
        with np.errstate(all="ignore"):
            multiple = np.abs(actual.astype(np.float64) - wide) / self.limit(wide)
        return np.where(same, 0.0, np.where(np.isnan(multiple), np.inf, multiple))


def default_allowance(dtype: str, terms: int, magnitude: float, whole_inputs: bool) -> Allowance:
    """When terms cancel, the error follows their magnitude; when they do not, it grows with their number."""
    if not dtype.startswith("float"):
        return Allowance()
    limits = np.finfo(dtype)
    unit = float(limits.eps) * (HALF_ROUNDINGS if dtype == "float16" else ROUNDINGS)
    return Allowance(
        absolute=unit * magnitude + float(limits.smallest_normal),
        relative=unit * math.sqrt(terms),
        exact_sums=whole_inputs and magnitude * float(limits.eps) < 1,
    )


def allowance_for(output: Arg, part: Part, case: Case, measures: Measures) -> Allowance:
    if output.tolerance:
        return Allowance(output.tolerance.atol, output.tolerance.rtol)
    magnitude = measures.magnitudes.get(output.name, 0.0)
    terms = terms_of(output, part, case.values)
    return default_allowance(DTYPES[output.type], terms, magnitude, measures.whole_inputs)
