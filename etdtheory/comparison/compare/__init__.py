"""Which algorithm, λ and stepsize do best with a given number of steps."""

from etdtheory.comparison.compare.results import Best, Comparison, Score
from etdtheory.comparison.compare.search import compare

__all__ = ["Best", "Comparison", "Score", "compare"]
