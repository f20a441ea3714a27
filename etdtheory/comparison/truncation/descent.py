"""The proof that every K above the least has a stable rest point within δ, where λ = 0.

It goes down from infinity in stretches of K, which lengthen after a proof and shorten after a
failure. So wherever it stops, all the K above are proven.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.certificates import norm_above
from etdtheory.answer import NO, YES
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.truncation.computed import computed_point
from etdtheory.comparison.truncation.point import RestPoint
from etdtheory.errors import NoAnswer
from etdtheory.formatting import significant
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.equilibrium import Equilibrium
from etdtheory.theory.dynamics.geometry import project
from etdtheory.theory.dynamics.limit import LimitSet
from etdtheory.theory.truncation.capped import LARGEST_K
from etdtheory.theory.truncation.field import TOPS, truncated_field
from etdtheory.theory.truncation.rest import enclose_definite, enclose_rest, has_one_rest_at_most
from etdtheory.theory.truncation.stretch import Stretch

GAP = 0.01
"""The least K counts as proven if a K within this share below it fails."""
_MOST_TRIES, _FEWEST_TRIES, _WORK = 400, 30, 1e8
"""Stretches in all. Large problems get as many as `_WORK` multiplications allow."""
_SHORTEST = 1e-4
"""In the logarithm of K. Below this, a stretch's enclosure is hardly wider than one K's."""


@dataclass(eq=False)
class Descent:
    """Its limit set must be one point or one flat, so that the distance from it is convex."""

    experiment: Experiment
    limit: LimitSet
    delta: float
    proven: tuple[float, float] | None = None
    """Every K between these passes."""
    reached: float = LARGEST_K
    _guess: tuple[Floats, float] = field(init=False)
    """About the rest point and its μ, where the next stretch begins."""
    _tries_left: int = field(init=False)

    def begin(self, largest: RestPoint) -> None:
        """Prove a stretch without end, from the largest K tried if that can be done."""
        variant, K = self.experiment.variant, largest.variant.K or LARGEST_K
        features = truncated_field(self.experiment.analysis, variant.truncate, variant.psi).features
        cost = features.mid.size * features.shape[1]
        self._tries_left = int(np.clip(_WORK / cost, _FEWEST_TRIES, _MOST_TRIES))
        self._aim_at(self.limit.equilibria[0])
        for low in sorted({K, *(top for top in (*TOPS, LARGEST_K) if top > K)}):
            if self._extend(low, math.inf):
                return

    def down_to(self, least: float) -> RestPoint | None:
        """Go as far toward this K as can be proven. Give a point on the way that seems to fail."""
        share, failures = 0.75, 0
        while (high := self.reached) > least and self._tries_left > 0:
            left = math.log(high) - math.log(least)
            low = least if share >= 1 else max(high * math.exp(-share * left), least)
            if self._extend(low, high):
                # The rest is tried at once if it is short.
                share = 1 if left < 0.05 and not failures else min(share * 1.5, 0.9)
                failures = 0
            elif share * left < _SHORTEST:
                break
            else:
                share, failures = share / 2, failures + 1
                # The cause may be a K that fails, or a guess on the wrong side of the sphere.
                K = significant(low, 3)
                if failures % 3 == 0 and least < K < high and (point := self.place(K)):
                    if self._speaks_against(point):
                        return point
                    self._aim_at(point.equilibrium)
        return None

    def witness_below(self, least: float, known: Sequence[RestPoint]) -> RestPoint | None:
        """A K that surely fails, if the nearest known ones below the least are only undecided."""
        below = [point for point in known if (point.variant.K or 0) < least]
        # Below a path that was only given up on, others would be given up on too.
        if not below or below[-1].is_within(self.delta) is NO or not below[-1].proven:
            return None
        failing = (point.variant.K or 0 for point in below if point.is_within(self.delta) is NO)
        floor, tried = max(failing, default=0), {point.variant.K for point in known}
        for gap in GAP * np.r_[0.5, 0.9, 2, 5, 15, 50]:
            K = significant(least * (1 - gap), 4)
            point = self.place(K) if floor < K and K not in tried else None
            if point and point.is_within(self.delta) is NO:
                return point
        return None

    def place(self, K: float) -> RestPoint | None:
        """The computed rest point, or None where only runs can tell."""
        variant = replace(self.experiment.variant, K=K)
        with suppress(NoAnswer):
            return computed_point(replace(self.experiment, variant=variant), self.limit)
        return None

    def _speaks_against(self, point: RestPoint) -> bool:
        """Bounds that are merely too wide stop the proof, but do not raise the least K."""
        too_far = point.cause is Cause.NO_LIMIT or (point.bias or 0) > self.delta
        return too_far or point.is_within(self.delta) is NO

    def _aim_at(self, rest: Equilibrium | None) -> None:
        if rest is not None:
            self._guess = rest.point, rest.multiplier

    def _extend(self, low: float, high: float) -> bool:
        """Whether this stretch is proven. If so, it is added to the others."""
        self._tries_left -= 1
        variant, tight_to = self.experiment.variant, high if high < math.inf else low
        try:
            found = truncated_field(
                self.experiment.analysis, variant.truncate, variant.psi, tight_to
            )
        except NoAnswer:
            return False
        if passes := self._passes(Stretch(found, low, high)):
            self.reached, self.proven = low, (low, self.proven[1] if self.proven else high)
        return passes

    def _passes(self, stretch: Stretch) -> bool:
        (x, mu), radius = self._guess, self.limit.radius
        proof, n = enclose_rest(stretch, x, mu, radius), len(x)
        if proof is None:
            # Newton's method cannot follow the rest point onto the sphere, or off it.
            inside = project(x, radius * (1 - 1e-12))
            distance = enclose_definite(stretch, inside, radius)
            return distance is not None and self._is_near(inside, distance)
        near = (
            self._is_near(each.mid[:n], norm_above(Ball.of(each.rad[:n]))) for each in proof.corners
        )
        if not (proof.is_whole and proof.attracts is YES and all(near)):
            return False
        if stretch.high < math.inf:
            lowest = proof.corners[0].mid
            self._guess = lowest[:n], float(lowest[n]) if mu else 0.0
        return True

    def _is_near(self, x: Floats, margin: float) -> bool:
        rounding = 1e-12 * (np.linalg.norm(x) + self.delta)
        distance = self.limit.distance(x) + margin + (self.limit.error_bound or 0)
        return bool(distance + rounding <= self.delta)


def rules_out(failing: RestPoint, delta: float) -> bool:
    """Whether its K is proven to have no stable rest point within δ, from any start.

    That the path from θ₀ ends elsewhere is not enough, since it may only have missed the basin.
    """
    limit, variant, rest = failing.limit, failing.variant, failing.equilibrium
    analysis = cast(Analysis, limit.analysis)
    assert variant.K is not None and limit.point is not None
    # Clipping can hold θ on the sphere, right beside the rim of a flat.
    if not failing.proven or (variant.psi == "clip" and len(analysis.null_directions)):
        return False
    near = (delta + (limit.error_bound or 0)) * (1 + 1e-12)
    clear_of_sphere = np.linalg.norm(limit.point) + near < limit.radius * (1 - 1e-12)
    if clear_of_sphere and failing.is_stable is NO:
        return True
    # Beside a limit that is one point, another point of a flat may be near enough.
    if rest is None or len(rest.directions) > len(limit.directions):
        return False
    found = truncated_field(analysis, variant.truncate, variant.psi, variant.K)
    to_rest = (np.abs(rest.point - limit.point) + (failing.margin or 0)) * (1 + 1e-12)
    box, interior = Ball(limit.point, np.maximum(to_rest, near)), not rest.on_boundary
    return has_one_rest_at_most(
        Stretch(found, variant.K, variant.K), box, bool(interior and clear_of_sphere)
    )
