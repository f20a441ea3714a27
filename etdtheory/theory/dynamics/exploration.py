"""What can be said of a limit set with no closed form: its equilibria, and where solutions go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.certificates import norm_above
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.errors import NoAnswer
from etdtheory.result import plain
from etdtheory.theory.dynamics.equilibrium import Equilibrium, Side, half_chord, oriented
from etdtheory.theory.dynamics.ode import Ode, OdePath
from etdtheory.theory.dynamics.sphere import ROUNDING, sphere_equilibria
from etdtheory.theory.dynamics.sphere_point import is_stable

if TYPE_CHECKING:
    from etdtheory.theory.analysis import Analysis

MOST_FEATURES = 1000
_SETTLED = 1e-6


@dataclass(frozen=True, eq=False)
class Ending:
    """What became of one solution. Found by integration, so not proven."""

    start: Floats
    end: Floats
    time: float
    equilibrium: int | None
    """The index of the one that it settled at. None if it was still moving."""
    orbit: Floats
    """If it was still moving, its points over the second half of the time."""

    def to_dict(self) -> dict[str, Any]:
        return plain({name: value for name, value in vars(self).items() if name != "orbit"})


def equilibria(analysis: "Analysis", radius: float, side: Side | None) -> list[Equilibrium]:
    """The solutions of Cx + b = 0 in the ball, if there are any, and then those on the sphere."""
    n, model = analysis.problem.n_features, analysis.model
    if n > MOST_FEATURES:
        raise NoAnswer(
            f"This limit set has no closed form, and the search for its equilibria takes "
            f"{MOST_FEATURES:,} features at most, not {n:,}."
        )
    inside = list(_solutions(analysis, radius, side))
    return inside + sphere_equilibria(model.C.enclosure(), model.b.enclosure(), radius, inside)


def endings(ode: Ode, rests: Sequence[Equilibrium], first: Floats, horizon: float) -> list[Ending]:
    """From `first`, and from fixed pairs of opposite starts on the sphere and within it."""
    n = len(first)
    pairs = 12 if n <= 100 else 3
    directions = np.random.default_rng(0).normal(size=(pairs, n))
    lengths = np.where(np.arange(pairs) % 3, 1, np.linspace(0.05, 0.95, pairs)) * ode.radius
    if n == 1:
        lengths = np.linspace(1, 0, pairs, endpoint=False) * ode.radius
    starts = directions * (lengths / linalg.norm(directions, axis=1))[:, None]
    return [_ending(ode.follow(start, horizon), rests) for start in (first, *starts, *-starts)]


def _ending(path: OdePath, rests: Sequence[Equilibrium]) -> Ending:
    start, end, time = path.theta[0], path.theta[-1], float(path.times[-1])
    distances = [float(rest.distance(end)) for rest in rests]
    if min(distances, default=np.inf) <= _SETTLED * max(linalg.norm(start), linalg.norm(end)):
        return Ending(start, end, time, int(np.argmin(distances)), path.theta[:0])
    return Ending(start, end, time, None, path.theta[path.times >= time / 2])


def _solutions(analysis: "Analysis", radius: float, side: Side | None) -> Iterator[Equilibrium]:
    solution, theta = analysis.solution, analysis.array("theta")
    if analysis.answers.solvable is NO:
        return
    C, b = analysis.model.C.floats(), analysis.model.b.floats()
    _, sizes, V = linalg.svd(C)
    nullity = _nullity(analysis)
    free = int((sizes <= ROUNDING * sizes[0]).sum()) if nullity is None else nullity
    along = oriented(V[len(b) - free :])

    point: Any = np.linalg.lstsq(C, -b, rcond=ROUNDING)[0] if theta is None else theta.floats()
    if theta is None and linalg.norm(C @ point + b) > 1e-9 * linalg.norm(b):
        return
    # θ* is the solution in W, which need not be the shortest unless C is zero off W.
    shortest = solution is not None and (solution.zero_off_span | ~solution.unique) is YES
    bound = None
    if theta is not None and (shortest or not analysis.model.b.enclosure().magnitude().any()):
        bound = None if side == "undecided" else norm_above(Ball.of(theta.enclosure().rad))
    else:
        point = point - point @ along.T @ along
        side = "inside" if linalg.norm(point) < radius else "outside"
    if side != "outside":
        extent = half_chord(radius, linalg.norm(point)) if free and side == "inside" else 0.0
        stable = _attracts(analysis, free) if side == "inside" else UNDECIDED
        yield Equilibrium(point, along, extent, side != "inside", 0.0, stable, bound)


def _nullity(analysis: "Analysis") -> int | None:
    """Of C, where it is proven. C maps into W, so it has W's rank if it is invertible there."""
    solution, Z = analysis.solution, analysis.off_span
    if solution is not None and Z is not None and solution.unique is YES:
        return Z.shape[1]
    if analysis.arithmetic != "exact":
        return None
    from etdtheory.algebra.rationals.fractions import to_flint

    C: Any = analysis.model.C
    return C.shape[0] - to_flint(C.numerators).rank()


def _attracts(analysis: "Analysis", free: int) -> Answer:
    model, solution = analysis.model, analysis.solution
    if free == 0:
        stable = analysis.answers.stable
        return is_stable(model.C.enclosure()) if stable is UNDECIDED else stable
    if model.C.is_zero() is YES:
        return YES
    if solution is not None and solution.unique is YES:
        return model.arithmetic.stable(solution.C_on_span)
    return is_stable(model.C.enclosure())
