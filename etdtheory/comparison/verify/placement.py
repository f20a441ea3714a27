"""Where reweighted runs put the limit, and how precisely.

The point comes from the runs' own C and b. The theory says only which rest point to look for, how
noisy the runs should be, and what to hold fixed in the directions that they could not test.
Every distance here is a share of the destination's scale.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats, Undecided
from etdtheory.comparison.estimates import CONFIDENCE, Estimate, quantile
from etdtheory.comparison.sizes import transition_share
from etdtheory.comparison.verify.branch_noise import BranchNoise
from etdtheory.comparison.verify.conclusion import LEAST_FAULT
from etdtheory.comparison.verify.prediction import Prediction
from etdtheory.result import Record
from etdtheory.simulator import TraceSettings
from etdtheory.simulator.reweighted import Matrices
from etdtheory.theory.dynamics.equilibrium import Equilibrium
from etdtheory.theory.outcomes import feature_lengths

_FEWEST_VISITS = 200
"""A state is rare if branches met it less often, or in under half of the runs."""
_NEGLIGIBLE = 0.01
"""States are left out only if together they have at most this share of the emphasis."""
_MOST_ENTRIES = 10**7
"""Noise is predicted up to so many states × features."""
_NEWTON_STEPS = 8
_SINGULAR, _ROUNDING = 1e12, 1e-12


@dataclass(frozen=True, eq=False)
class Placement(Record):
    """One set of reweighted runs, measured from a claimed limit.

    `point` is the rest point of their own C and b, and `margins` has its components' 99% margins.
    `miss` is its distance from the claim, and `noise` the radius of its 99% confidence ball, both
    as shares of the scale. `left_out` names the states that were too rare to test.
    """

    json_keys = """settings.runs settings.steps settings.burn_in branch_steps point margins miss
        noise=margin left_out untested_directions tested_share"""

    prediction: Prediction
    settings: TraceSettings
    sample: Matrices
    leaves_out: bool = False
    """Whether to give up the directions that only rare states could test."""

    @property
    def branch_steps(self) -> int:
        """The steps along the target policy, over all runs."""
        return int(self.sample.coverage.visits.sum())

    @property
    def _rest(self) -> Equilibrium:
        """The rest point that the theory's mean path heads for."""
        return self.prediction.destination.main

    @property
    def reference(self) -> Floats:
        """The theory's limit. On a flat it is the shortest, which the estimate is taken beside."""
        return self._rest.point

    @cached_property
    def _rare(self) -> NDArray[np.bool_]:
        analysis, coverage = self.prediction.experiment.analysis, self.sample.coverage
        seldom = (coverage.visits < _FEWEST_VISITS) | (coverage.runs < self.settings.runs / 2)
        return seldom & analysis.emphasized & (np.arange(len(seldom)) != analysis.problem.end)

    @property
    def _importance(self) -> list[Floats]:
        """Each state's share of the emphasis, and of the emphasis times |φ|²."""
        analysis = self.prediction.experiment.analysis
        squares = feature_lengths(analysis.problem)[0] ** 2
        return [x / x.sum() for x in (analysis.emphasis, analysis.emphasis * squares)]

    @property
    def branch_steps_needed(self) -> float:
        """About how many it takes for the rare states to be negligible."""
        visited, weighted = self._importance
        order = np.argsort(visited)
        matters = np.maximum(visited[order].cumsum(), weighted[order].cumsum()) > _NEGLIGIBLE
        return 2 * _FEWEST_VISITS / max(float(visited[order][matters][0]), 1e-290)

    def without_rare_states(self) -> "Placement | None":
        """The same runs, tested only where they can be. None if that changes nothing."""
        if not self._rare.any() or any(x[self._rare].sum() > _NEGLIGIBLE for x in self._importance):
            return None
        partial = replace(self, leaves_out=True)
        return partial if partial.untested_directions else None

    @cached_property
    def _directions(self) -> tuple[Floats, Floats]:
        """Orthonormal rows for the tested directions, and for those left out."""
        free = self.prediction.destination.linearized(self._rest)[0]
        # On the sphere, the ball's push settles the directions that no state does.
        if not self.leaves_out or self._rest.multiplier > 0:
            return free, free[:0]
        analysis = self.prediction.experiment.analysis
        seen = analysis.problem.features.floats[analysis.emphasized & ~self._rare]
        unseen = linalg.null_space(free @ (seen.T @ seen).toarray() @ free.T)
        return linalg.null_space(unseen.T).T @ free, unseen.T @ free

    @property
    def untested_directions(self) -> int:
        return len(self._directions[1])

    @property
    def left_out(self) -> list[str]:
        """The states that were too rare to test."""
        states = self.prediction.experiment.problem.states
        return [states[s] for s in np.flatnonzero(self._rare).tolist()] if self.leaves_out else []

    @property
    def tested_share(self) -> float:
        """How much of the limit's length is in tested directions, or if that is 0 of a ball's."""
        tested, untested = self._directions
        if not len(untested):
            return 1.0
        point = self.reference
        if linalg.norm(point) < self.prediction.destination.scale / 2:
            return float(np.sqrt(len(tested) / (len(tested) + len(untested))))
        return float(linalg.norm(tested @ point) / linalg.norm(point))

    def _solved(self, C: Floats, b: Floats) -> tuple[Floats, float, Floats]:
        """The rest point of this mean update, the ball's push there, and the field around it."""
        x, tested, radius = self.reference, self._directions[0], self.prediction.destination.radius
        held, slope = self._rest.multiplier > 0, tested @ C @ tested.T
        with np.errstate(all="ignore"):
            for _ in range(_NEWTON_STEPS if held else 1):
                update = C @ x + b
                push = float(x @ update / (x @ x)) if held else 0.0
                J = slope - push * np.eye(len(tested))
                try:
                    x = x - np.linalg.solve(J, tested @ (update - push * x)) @ tested
                except np.linalg.LinAlgError:
                    return x * np.nan, push, J
                x = x * radius / np.linalg.norm(x) if held else x
        return x, push, J

    @property
    def _runs(self) -> tuple[Floats, Floats]:
        return self.sample.C[0, :, 0], self.sample.b[0, :, 0]

    @cached_property
    def estimate(self) -> Estimate:
        """The rest point of the runs' mean update, with the jackknife's errors."""
        (C, b), others = self._runs, self.settings.runs - 1
        all_C, all_b = C.sum(axis=0), b.sum(axis=0)
        point = self._solved(all_C, all_b)[0]
        without = np.array(
            [self._solved(all_C - C[run], all_b - b[run])[0] for run in range(len(C))]
        )
        return Estimate(point + others * (without.mean(axis=0) - without))

    @cached_property
    def is_placed(self) -> bool:
        """Whether the runs fix a point at all, and do not merely leave the theory's alone."""
        if not np.isfinite(self.estimate.samples).all():
            return False
        J = self._solved(*(each.mean(axis=0) for each in self._runs))[2]
        # Each row and column is in its own unit, or a small one would be taken for rounding.
        J = J / np.sqrt(
            np.outer(np.abs(J).max(axis=1, initial=0), np.abs(J).max(axis=0, initial=0))
        )
        return not len(J) or bool(np.linalg.cond(J) < _SINGULAR)

    @property
    def point(self) -> Floats | None:
        return self.estimate.mean if self.is_placed else None

    @property
    def margins(self) -> Floats | None:
        return self.estimate.margins() if self.is_placed else None

    def _length(self, offset: NDArray[np.floating]) -> float:
        untested = self._directions[1]
        tested = offset - offset @ untested.T @ untested
        return float(np.linalg.norm(tested / self.prediction.destination.scale))

    @property
    def miss(self) -> float:
        """How far the point is from the claim, in the tested directions."""
        point = self.point
        return np.inf if point is None else self._length(self.prediction.claim.offsets(point))

    @property
    def theory_miss(self) -> float:
        """The same, from the theory's limit."""
        point = self.point
        return np.inf if point is None else self._length(self.prediction.destination.offsets(point))

    @property
    def attracts(self) -> bool:
        """Whether each quarter of the runs by itself draws θ to its rest point."""
        quarters = zip(*(np.array_split(each, 4) for each in self._runs), strict=True)
        return all(self._draws(C.mean(axis=0), b.mean(axis=0)) for C, b in quarters)

    def _draws(self, C: Floats, b: Floats) -> bool:
        x, push, J = self._solved(C, b)
        if not np.isfinite(x).all() or (linalg.eigvals(C if push < 0 else J).real >= 0).any():
            return False
        # Where θ* is all but on the sphere, noise can put the runs' rest point just inside it.
        return push >= 0 or self._length(np.linalg.solve(C, push * x)) <= LEAST_FAULT

    def observed(self, confidence: float = CONFIDENCE) -> float:
        """The radius of the point's confidence ball, by the spread between runs."""
        if not self.is_placed:
            return np.inf
        return self.estimate.margin(confidence) / self.prediction.destination.scale

    def noise(self, confidence: float = CONFIDENCE) -> float:
        """The same, as observed or as predicted, whichever is wider."""
        predicted = quantile(self.settings.runs, confidence) * (self.predicted_error or 0)
        return max(self.observed(confidence), predicted)

    margin = property(noise)

    @property
    def is_noiseless(self) -> bool:
        """Whether every TD error is 0 at the point, so that any sample of steps would give it."""
        inside = self._rest.multiplier == 0
        return inside and self.predicted_error is not None and self.noise() < _ROUNDING

    @cached_property
    def predicted_error(self) -> float | None:
        """The point's standard error by the theory, or None if that is unknown.

        It is taken at the limit or at the point, whichever is noisier.
        """
        analysis, destination = self.prediction.experiment.analysis, self.prediction.destination
        problem, tested, settings = analysis.problem, self._directions[0], self.settings
        roots, point = self.sample.coverage.roots.sum(), self.point
        if problem.n_states * problem.n_features > _MOST_ENTRIES or point is None or not roots:
            return None
        J = tested @ destination.C @ tested.T - self._rest.multiplier * np.eye(len(tested))
        steps = settings.runs * (settings.steps - settings.burn_in)
        try:
            response = np.linalg.solve(J * transition_share(analysis), tested) / destination.scale
            noise = BranchNoise(analysis, response, roots, steps)
            return max(noise.standard_error(x) for x in (self.reference, point))
        except (Undecided, np.linalg.LinAlgError):
            return None
