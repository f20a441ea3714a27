"""One no-reflection radius for ETD(λ) under every λ and every target that the behavior covers.

It is R̄/(1 − γ̄)·√(E[i]/σ). Here R̄ bounds the expected rewards, γ̄ is the largest discount, and σ
is the least eigenvalue of E[iφφᵀ] under the behavior. docs/methods/radii.md has the proof.
"""

from contextlib import suppress

import numpy as np

from etdtheory.algebra.arithmetic import Array, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.certificates import least_eigenvalue_below
from etdtheory.algebra.ellipsoid import Ellipsoid
from etdtheory.algebra.floats.lifting import expectations, lift_table, lift_vector
from etdtheory.algebra.rounding import above, quietly
from etdtheory.answer import NO, YES
from etdtheory.errors import NoAnswer
from etdtheory.problem import Problem
from etdtheory.theory.assumptions import Assumptions
from etdtheory.theory.model import Model

_DEPENDENT = "it needs features that are linearly independent on the states of interest"


@quietly
def any_target_above(model: Model, found: Assumptions) -> float:
    """Raises `NoAnswer` where the proof does not apply, and `Undecided` where rounding stops it."""
    problem, algorithm = model.problem, model.algorithm
    if not algorithm.is_plain_etd:
        raise NoAnswer(f"it is proven for ETD(λ) alone, and not for {algorithm.label}")
    if not found.hold_2_1:
        raise NoAnswer("it needs Assumption 2.1")
    stops = problem.gamma.complement()
    if not stops.support.all():
        raise NoAnswer("it needs γ < 1 in every state, so that no target has unbounded values")
    if found.features.answer is NO:
        raise NoAnswer(_DEPENDENT)
    if found.features.answer is not YES:
        raise Undecided("the rank of the features is undecided")

    weights = model.d.enclosure() * lift_vector(model.weights.interest)
    spread = (weights.sum() / _sigma_below(model, weights)).magnitude()
    horizon = lift_vector(stops).reciprocal().magnitude().max()
    bound = Ball.of(_largest_reward(problem)) * horizon * above(np.sqrt(spread), 1)
    if not bound.is_finite():
        raise Undecided("it lies outside the range of floating point")
    return float(bound.magnitude())


def _largest_reward(problem: Problem) -> float:
    """R̄, over the actions that the behavior takes. A target that it covers takes no others."""
    means = expectations(problem.outcome_offsets, problem.probability, problem.reward)
    return float(means.magnitude()[problem.behavior.support].max())


def _sigma_below(model: Model, weights: Ball) -> float:
    """Quickly in floats, or where that fails from the inverse, in the model's own arithmetic."""
    features, arithmetic = model.problem.features, model.arithmetic
    with suppress(Undecided):
        # In floats the inverse costs far more, and with many features is hardly tighter.
        loosest = 1e-4 if arithmetic.rounds else 1e-6
        return least_eigenvalue_below(_gram(lift_table(features), weights).enclosure(), loosest)
    interesting = np.flatnonzero(model.weights.interest.support)
    if arithmetic.null_space(features.rows(interesting)).shape[1]:
        raise NoAnswer(_DEPENDENT)
    gram = _gram(model.Phi, model.d * model.interest)
    origin = arithmetic.constant(np.zeros(features.shape[1]))
    try:
        return Ellipsoid(arithmetic, gram, origin).least_eigenvalue
    except Undecided:
        raise Undecided("the features are too nearly dependent for floating point") from None


def _gram(Phi: Array, weights: Array) -> Array:
    return (Phi * weights[:, None]).T @ Phi
