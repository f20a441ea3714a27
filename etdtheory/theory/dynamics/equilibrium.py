"""A rest point of the projected ODE, or a connected set of them."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Array, Floats
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.certificates import norm_above
from etdtheory.answer import Answer
from etdtheory.result import Record
from etdtheory.theory.dynamics.geometry import lengths, project


@dataclass(frozen=True, eq=False)
class Equilibrium(Record):
    """A rest point of the mean ODE, or a continuum of them.

    A continuum is the points center + y, for y in the span of `directions`. Where the multiplier is
    0 that is a disc, |y| ≤ extent, and otherwise a sphere, |y| = extent.

    Attributes:
        directions: Orthonormal rows along a continuum of rest points.
        multiplier: The μ ≥ 0 with Cx + b = μx. The reflection term is −μx.
        attracts: Whether every solution that starts near it tends to it.
        error_bound: Proven, on the distance of `center` from the true one. With None, all here is
            an estimate.
    """

    json_keys = "point center directions extent on_boundary multiplier stable error_bound proven"

    center: Floats
    directions: Floats
    extent: float
    on_boundary: bool
    multiplier: float
    attracts: Answer
    error_bound: float | None = None

    @property
    def stable(self) -> bool | None:
        """`attracts` for users' programs, with None for undecided."""
        return self.attracts.value

    @property
    def point(self) -> Floats:
        """One of its points: the center of a disc."""
        if self.multiplier > 0 and len(self.directions):
            return self.center + self.extent * self.directions[0]
        return self.center

    def nearest(self, thetas: Floats) -> Floats:
        """Its point nearest to each θ on the last axis."""
        along = (thetas - self.center) @ self.directions.T
        if self.multiplier > 0 and len(self.directions):
            along[~along.any(axis=-1), 0] = 1
            along = along / np.linalg.norm(along, axis=-1, keepdims=True) * self.extent
        return self.center + project(along, self.extent) @ self.directions

    def distance(self, thetas: Floats) -> Floats:
        return lengths(thetas - (self.nearest(thetas) if len(self.directions) else self.center))[()]

    @property
    def proven(self) -> bool:
        return self.error_bound is not None


def solutions_in_ball(
    shortest: Array, along: Floats, radius: float, on_boundary: bool, attracts: Answer
) -> Equilibrium:
    """The point or disc that solutions of Cx + b = 0 make. `along` has orthonormal rows."""
    point, bound = shortest.floats(), norm_above(Ball.of(shortest.enclosure().rad))
    extent = half_chord(radius, linalg.norm(point)) if len(along) and not on_boundary else 0.0
    return Equilibrium(point, oriented(along), extent, on_boundary, 0.0, attracts, bound)


def half_chord(radius: float, distance: float) -> float:
    """How far a flat at this distance from the origin runs before it meets the sphere."""
    return float(np.sqrt(max(radius - distance, 0) * (radius + distance)))


def oriented(directions: Floats) -> Floats:
    """The rows, each turned so that its largest entry is positive."""
    largest = np.take_along_axis(directions, np.abs(directions).argmax(axis=1)[:, None], axis=1)
    return directions * np.sign(largest) + 0.0
