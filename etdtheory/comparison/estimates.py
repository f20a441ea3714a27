"""Means over independent runs, with Student's confidence limits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtrit

from etdtheory.algebra.arithmetic import Floats

CONFIDENCE = 0.99
"""Of every interval that is shown."""

CERTAINTY = 0.9999
"""Of an interval that a "no" rests on."""

TOLERANCE = 0.05
"""Two points count as close within this share of the limit's length."""


def quantile(runs: int, confidence: float = CONFIDENCE) -> float:
    """How many standard errors a two-sided interval from so many runs reaches."""
    return float(stdtrit(runs - 1, (1 + confidence) / 2)) if runs > 1 else np.inf


def share(value: float) -> str:
    """As a percentage with two significant digits."""
    if value < 1e-6:
        return "0%"
    if not value < 1e4:
        return "over a million percent"
    digits = max(1 - int(np.floor(np.log10(100 * value))), 0)
    return f"{100 * value:,.{digits}f}%"


@dataclass(frozen=True, eq=False)
class Estimate:
    samples: Floats
    """A row for each run."""

    @cached_property
    def mean(self) -> Floats:
        return self.samples.mean(axis=0)

    @cached_property
    def standard_error(self) -> Floats:
        if len(self.samples) < 2:
            return np.full_like(self.mean, np.inf)
        return self.samples.std(axis=0, ddof=1) / np.sqrt(len(self.samples))

    def margins(self, confidence: float = CONFIDENCE) -> Floats:
        """Half the width of each component's interval."""
        return quantile(len(self.samples), confidence) * self.standard_error

    def margin(self, confidence: float = CONFIDENCE) -> float:
        """The radius of a confidence ball. Noise along one line is the worst case for it."""
        return float(np.linalg.norm(self.margins(confidence)))

    def to_dict(self) -> dict[str, Any]:
        return {"mean": self.mean, "standard_error": self.standard_error, "margins": self.margins()}
