"""The paper's results as experiments. They are limits, so runs can support one but prove none."""

from etdtheory.comparison.theorems.measurements import Measurement
from etdtheory.comparison.theorems.trial import Trial, theorem

__all__ = ["Measurement", "Trial", "theorem"]
