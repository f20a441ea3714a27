"""Means over independent runs, with Student's confidence limits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from etdtheory.algebra.arithmetic import Floats
from etdtheory.result import Record
from etdtheory.simulator.runs import mean_and_error

CONFIDENCE = 0.99
"""The confidence of every interval that is shown."""
CERTAINTY = 0.9999
"""The confidence of an interval that a "no" rests on."""
TOLERANCE = 0.05
"""Two points count as close within this share of the limit's length."""


def quantile(runs: int, confidence: float = CONFIDENCE) -> float:
    """How many standard errors a two-sided interval from so many runs reaches."""
    return float(stdtrit(runs - 1, (1 + confidence) / 2)) if runs > 1 else np.inf


def scatter(samples: Floats) -> float:
    """The root mean square distance of the rows from their mean."""
    return float(np.sqrt(samples.var(axis=0).sum()))


@dataclass(frozen=True, eq=False)
class Estimate(Record):
    """The mean of `samples`, which has a row for each independent run."""

    json_keys = "mean standard_error margins=_margins"

    samples: Floats

    @cached_property
    def mean(self) -> Floats:
        return self.samples.mean(axis=0)

    @cached_property
    def standard_error(self) -> Floats:
        error = mean_and_error(self.samples)[1]
        return np.full_like(self.mean, np.inf) if error is None else error

    def margins(self, confidence: float = CONFIDENCE) -> Floats:
        """Half the width of each component's interval."""
        return quantile(len(self.samples), confidence) * self.standard_error

    def margin(self, confidence: float = CONFIDENCE) -> float:
        """The radius of a confidence ball. Noise along one line is the worst case for it."""
        return float(np.linalg.norm(self.margins(confidence)))

    _margins = property(margins)
