"""The traces in one line, for `check`."""

from etdtheory.answer import UNDECIDED, YES
from etdtheory.theory.variance.traces import Traces


def traces_line(traces: Traces) -> str:
    """Costs no more than `traces.has_finite_variance`."""
    if traces.has_finite_variance is YES:
        return "finite variance"
    if traces.has_finite_variance is UNDECIDED:
        return "variance undecided; `etdtheory noise` says why"
    if traces.eligibility.has_finite_variance is YES:
        return "F has infinite variance, but only where it does not enter the updates"
    return "infinite variance: expect rare, very large updates; see `etdtheory noise`"
