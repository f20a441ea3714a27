"""The paper's results as experiments. They are limits, so runs can support one but prove none."""

from etdtheory.comparison.theorems.trial import Measurement, Trial, theorem

__all__ = ["Measurement", "Trial", "theorem"]
