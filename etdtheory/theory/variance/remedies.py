"""What would make an infinite variance finite. Floating-point estimates, beyond the paper."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from etdtheory.algebra.arithmetic import Undecided
from etdtheory.algorithms import weights_of
from etdtheory.answer import UNDECIDED, YES, Answer
from etdtheory.theory.analysis import analyze
from etdtheory.theory.model import Model
from etdtheory.theory.traces.carry import Carry
from etdtheory.theory.traces.growth import Growth
from etdtheory.theory.traces.tails import Eligibility, Traces, trace_verdicts


@dataclass(frozen=True)
class Remedies:
    """Estimated thresholds, at which the variance is still infinite. Each change can move θ*.

    A threshold is None where its change does not apply.

    Attributes:
        beta: F has finite variance for every single β below this.
        lambda_: e has finite variance for every single λ below this, with no other change.
        lambda_with_beta: Where neither change is enough alone, both traces have finite variance
            below this λ and `beta` together.
        mixing: Both have finite variance under the behavior (1 − κ)·π° + κ·π for κ above this.
        stable_at_beta: Whether C is stable on W just below `beta`, and below `lambda_with_beta` if
            that is given.
    """

    beta: float | None
    lambda_: float | None
    lambda_with_beta: float | None
    mixing: float | None
    stable_at_beta: Answer = UNDECIDED


def remedies(traces: Traces) -> Remedies | None:
    """None unless a variance is infinite, or may be."""
    if traces.has_finite_variance is YES:
        return None
    F, e = traces.follow_on, traces.eligibility
    model, beta, alone, together = e.model, None, None, None
    if F.has_finite_variance is not YES:
        beta = _estimate(lambda: _largest_beta(model))
    # Under any λ below 1, F enters e at every state with features.
    if F.window is not None or F.carry.upstream(e.featured).contracts is YES:
        if e.own.has_finite_variance is not YES:
            alone = _estimate(lambda: _largest_lambda(e))
    elif beta is not None:
        lowered = trace_verdicts(_with_beta(model, _short(beta))).eligibility
        if lowered.has_finite_variance is not YES:
            together = _estimate(lambda: _largest_lambda(lowered))
    heavy = [trace.growth for trace in (F, e.own) if trace.has_finite_variance is not YES]
    mixing = None
    if model.weights.canonical("uc") == "ρρ":  # Other weights would change with the behavior.
        mixing = _estimate(lambda: max(growth.least_mixing() for growth in heavy))
    if beta is None:
        return Remedies(beta, alone, together, mixing)
    problem = model.problem.replace(lambda_=_short(together)) if together else model.problem
    lower = analyze(problem, model.algorithm.replace(beta=_short(beta)), arithmetic="float")
    return Remedies(beta, alone, together, mixing, lower.answers.stable_on_span)


def _short(threshold: float) -> float:
    """A value just below it."""
    return float(f"{0.999 * threshold:.4g}")


def _with_beta(model: Model, beta: float) -> Model:
    return replace(model, weights=weights_of(model.problem, model.algorithm.replace(beta=beta)))


def _estimate(threshold: Callable[[], float]) -> float | None:
    with suppress(Undecided):
        return threshold()
    return None


def _largest_beta(model: Model) -> float:
    """W₂ is β² times a fixed matrix, so any one β tells."""
    growth = trace_verdicts(_with_beta(model, 0.5)).follow_on.growth
    return 0.5 / math.sqrt(max(growth.radius, 0.25))


def _largest_lambda(e: Eligibility) -> float:
    """Likewise with λ², on the states that any λ between 0 and 1 carries e to."""
    followed, model = e.follow_on.carry.states, e.model
    everywhere = replace(Carry.of(model, "c"), decay=(model.problem.gamma,))
    return 1 / math.sqrt(max(Growth(everywhere.downstream(followed & e.featured)).radius, 1))
