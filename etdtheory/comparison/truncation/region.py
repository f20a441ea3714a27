"""The confidence region of an estimated rest point, and whether it is stable."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.certificates import lyapunov_guess
from etdtheory.answer import UNDECIDED, YES, Answer
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.estimates import CERTAINTY, CONFIDENCE, Estimate
from etdtheory.comparison.experiment import Experiment
from etdtheory.errors import NoAnswer
from etdtheory.simulator import TraceSettings, has_reweighted_runs
from etdtheory.theory.outcomes import Outcomes, feature_lengths
from etdtheory.theory.variance.spread import NoiseSource

RESOLUTION = 1e-6
"""No margin is below this share of the scale, which covers rounding and the ODE solver's error."""


class Region(NamedTuple):
    covariance: Floats
    margin: float
    attracts: Answer


class Unmet(NamedTuple):
    """Bounds on the norm of what a sample lacks of h̄_K at a point, and of its Jacobian."""

    update: float
    slope: float


def unmet_events(
    experiment: Experiment, x: Floats, width: float, *samples: TraceSettings, ordinary: bool = False
) -> Unmet:
    """Bound what rare events could add to the update's sample, and to the slope's.

    The spread between runs says nothing of events that none has met, such as a rare large reward
    or a trace as large as K. But together they have a small chance, and each has a bounded effect.
    An increment's slope is a difference over `width`. The samples are reweighted runs where the
    algorithm has them, unless they are said to be `ordinary`.
    """
    analysis, variant = experiment.analysis, experiment.variant
    assert variant.K is not None
    outcomes, longest = Outcomes(analysis), sqrt(len(x)) * variant.K
    rare = [_unmet_chance(each) for each in samples]
    # These bound what each outcome adds to h̄_K(x), and to its slope.
    sizes, shares = np.abs([outcomes.errors(x), outcomes.slopes]), outcomes.shares
    by_K = np.c_[[1, 1 / width]] if variant.truncate == "increment" else outcomes.weights * sizes
    with np.errstate(over="ignore"):
        capped = shares * by_K * longest
    if ordinary or not has_reweighted_runs(analysis.algorithm):
        update, slope = map(_largest_part, capped, (shares, shares), rare)
        # Where K is far above the traces, Cauchy and Schwarz bound the untruncated update better.
        with suppress(NoAnswer):
            noise = NoiseSource(analysis)
            update = min(update, sqrt(rare[0] * np.trace(noise.at(x).mid)))
            slope = min(slope, sqrt(rare[1] * np.trace(noise.gain_squares(np.eye(len(x))))))
        return Unmet(update, slope)
    # A branch takes an outcome about as often as the traces weigh it, however large K is.
    weight = analysis.model.mean_H.floats()
    shares = weight[analysis.problem.outcome_state] * outcomes.chances * outcomes.weights
    effects = np.minimum(capped, shares * sizes * feature_lengths(analysis.problem)[1])
    shares, d = shares / shares.sum(), analysis.stationary
    interest = d * analysis.weights.interest.floats
    # The steps of one branch come and go together, and branches have three steps for each.
    clump = max(weight.sum() / interest.sum() / 3, 1)

    def most(effects: Floats, capped: Floats, chance: float) -> float:
        found = _largest_part(effects, shares, chance * clump)
        # No branch starts in a state that no run meets, however much of the interest it holds.
        if (unborn := _largest_part(interest, d, chance) / interest.sum()) > chance * clump:
            ceiling = _largest_part(capped, outcomes.shares, chance)
            found = max(found, min(_largest_part(effects, shares, unborn), ceiling))
        return found

    return Unmet(*map(most, effects, capped, rare))


@dataclass(frozen=True, eq=False)
class UnmetLoss:
    """What truncation cuts from events that the sample has not met. K does not bound that."""

    experiment: Experiment
    sample: TraceSettings

    @cached_property
    @np.errstate(all="ignore")
    def traces(self) -> Floats:
        """A bound on the mean of |e| in each state."""
        analysis, model = self.experiment.analysis, self.experiment.analysis.model
        lengths, longest = feature_lengths(analysis.problem)
        sums = model.bootstrap.solve_transposed(model.m * model.arithmetic.constant(lengths))
        return np.nan_to_num(sums.floats() / analysis.stationary * longest)

    @cached_property
    def _outcomes(self) -> tuple[Floats, Floats]:
        """The share of each, and a bound on its |wδ| in the ball."""
        each = Outcomes(self.experiment.analysis)
        return each.shares, each.weights * (each.slopes * self.experiment.radius + each.rewards)

    @np.errstate(all="ignore")
    def gap(self, K: float) -> float:
        """About the most that they add to the gap. A trace counts at its mean in its state."""
        problem, variant = self.experiment.problem, self.experiment.variant
        (shares, sizes), traces = self._outcomes, self.traces[problem.outcome_state]
        bound = replace(variant, K=K).bound(problem.n_features)
        cut = (traces - bound) * sizes if variant.truncate == "trace" else traces * sizes - bound
        shares, cut = shares[cut > 0], np.nan_to_num(cut[cut > 0])
        return _largest_part(shares * cut, shares, _unmet_chance(self.sample))


def _unmet_chance(sample: TraceSettings) -> float:
    return -log(1 - CONFIDENCE) / (sample.runs * (sample.steps - sample.burn_in))


def _largest_part(effects: Floats, shares: Floats, chance: float) -> float:
    """The most of the effects that outcomes can have, if their shares add up to this chance."""
    possible = shares > 0
    rates = effects[possible] / shares[possible]
    order = np.argsort(-rates)
    taken = np.minimum(np.cumsum(shares[possible][order]), chance)
    return float(np.diff(taken, prepend=0) @ rates[order])


def region(
    destination: Destination,
    slopes: Floats,
    updates: Floats,
    unmet: Unmet,
    correction: float,
    floor: float,
    curved: Callable[[Floats], Floats] | None,
) -> Region | Cause:
    """Use the delta method, widened for the error of the slope and for the last correction.

    `slopes` and `updates` have a row for each run. `curved` is the field, if it is not affine.
    No margin is below `floor`. Where there is no region, the cause is returned.
    """
    rest, noise = destination.main, Estimate(updates)
    if 0 < rest.multiplier * destination.radius < noise.margin(CERTAINTY) + unmet.update:
        rest = replace(rest, multiplier=0.0)  # The true point may lie just inside the sphere.
    free, J = destination.linearized(rest)
    if not len(J):
        return Region(np.zeros_like(destination.C), floor, YES)
    if np.linalg.matrix_rank(J) < len(J):
        return Cause.NOISE
    inverse = free.T @ np.linalg.solve(J, free)
    slack = Estimate((inverse @ slopes @ free.T).reshape(len(slopes), -1)).margin()
    if slack >= 1:
        return Cause.NOISE
    leverage = np.linalg.norm(inverse, 2)
    if (slack := slack + leverage * unmet.slope) >= 1:
        return Cause.RARE_EVENTS
    # On the sphere J holds −μ, which is as uncertain as the update.
    push = (noise.margin(CERTAINTY) + unmet.update) / destination.radius if rest.multiplier else 0
    attracts = stability(J, free @ slopes @ free.T, unmet.slope + push)
    shifts = Estimate((updates - noise.mean) @ inverse.T)
    covariance = shifts.samples.T @ shifts.samples / (len(updates) * (len(updates) - 1))
    error = shifts.margin() + leverage * unmet.update + correction * (1 if curved else slack)
    margin = error / (1 - slack)
    if curved is None or margin < floor:
        return Region(covariance, margin + floor, attracts)

    # Past a kink the pull can be far weaker than the slope says. Go out along the weakest
    # direction, on both sides, until the field has changed by as much as the margin stands for.
    axis, here = np.linalg.svd(inverse)[0][:, 0], curved(rest.point)

    def pull(step: float) -> float:
        change = curved(rest.point + step * axis) - here - rest.multiplier * step * axis
        return float(np.sign(step) * axis @ inverse @ change)

    for stretch in (1.25, 2, 3, 5, 10, 30):
        if min(pull(stretch * margin), pull(-stretch * margin)) >= margin:
            return Region(covariance * stretch**2, margin * stretch, attracts)
    return Cause.NOISE


def stability(J: Floats, samples: Floats, error: float) -> Answer:
    """Decide for all matrices within the samples' confidence limits of J, and `error` beyond.

    Take P with JᵀP + PJ = −I. While an error leaves that sum negative definite, no eigenvalue
    crosses the imaginary axis, and all are to its left exactly if P is positive definite.
    """
    if not (scale := np.abs(J).max()):
        return UNDECIDED
    P = lyapunov_guess(J / scale) / scale
    # If two eigenvalues add up to 0 there is no such P, and the guess misses the equation.
    missed = np.linalg.norm(P @ J + J.T @ P + np.eye(len(J)))
    changes = P @ samples + samples.mT @ P
    noise = Estimate(changes.reshape(len(samples), -1)).margin(CERTAINTY)
    if not missed + noise + 2 * np.linalg.norm(P, 2) * error < 1:
        return UNDECIDED
    return Answer(bool(np.linalg.eigvalsh(P)[0] > 0))
