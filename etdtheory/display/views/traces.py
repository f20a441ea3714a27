"""The traces in one line, for `check`."""

from etdtheory.theory.variance.traces import Traces


def traces_line(traces: Traces) -> str:
    """Costs no more than `traces.finite_variance`."""
    if traces.finite_variance:
        return "finite variance"
    if traces.finite_variance is None:
        return "variance undecided; `etdtheory noise` says why"
    if traces.eligibility.finite_variance:
        return "F has infinite variance, but only where it does not enter the updates"
    return "infinite variance: expect rare, very large updates; see `etdtheory noise`"
