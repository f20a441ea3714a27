"""What would make an infinite variance finite. Floating-point estimates, beyond the paper."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from etdtheory.algebra.arithmetic import Undecided
from etdtheory.answer import YES
from etdtheory.problem import choose_algorithm
from etdtheory.theory import graphs
from etdtheory.theory.model import Model
from etdtheory.theory.variance.carry import Carry
from etdtheory.theory.variance.traces import Traces


@dataclass(frozen=True)
class Remedies:
    """Thresholds, at which the variance is still infinite. None where a change does not apply."""

    beta: float | None
    """F has finite variance under ETD(λ,β) for every single β below this."""
    lambda_: float | None
    """Where e's own gains ργλ are too large, which no β mends: every single λ below this does."""
    mixing: float | None
    """Both traces have finite variance under the behavior (1 − κ)·π° + κ·π for κ above this."""


def remedies(traces: Traces) -> Remedies | None:
    """None unless a variance is infinite, or may be."""
    if traces.has_finite_variance is YES:
        return None
    F, e = traces.follow_on, traces.eligibility.own
    heavy = [trace.carry for trace in (F, e) if trace.has_finite_variance is not YES]
    model = F.carry.model
    return Remedies(
        None if F.has_finite_variance is YES else _estimate(lambda: _largest_beta(model)),
        None if e.has_finite_variance is YES else _estimate(lambda: _largest_lambda(traces)),
        _estimate(lambda: max(carry.least_mixing() for carry in heavy)),
    )


def _estimate(threshold: Callable[[], float]) -> float | None:
    with suppress(Undecided):
        return threshold()
    return None


def _largest_beta(model: Model) -> float:
    """W₂ is β² times a fixed matrix, so any one β tells."""
    trial = choose_algorithm(model.problem, "etd", 0.5)
    carry = Carry(
        replace(model, algorithm=trial), (trial.decay,), graphs.followed(model.problem, trial)
    )
    return 0.5 / math.sqrt(max(carry.radius, 0.25))


def _largest_lambda(traces: Traces) -> float:
    """Likewise with λ², on the states that any λ between 0 and 1 carries e to."""
    followed, model = traces.follow_on.carry.states, traces.eligibility.model
    everywhere = Carry(model, (model.problem.gamma,), np.ones_like(followed))
    carry = everywhere.downstream(followed & traces.eligibility.featured)
    return 1 / math.sqrt(max(carry.radius, 1))
