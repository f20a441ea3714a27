"""What can be said of a limit set with no closed form: its equilibria, and where solutions go."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq
from scipy import linalg

from etdtheory.algebra.arithmetic import Array, Floats
from etdtheory.algebra.certificates import growth_rate
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.errors import NoAnswer
from etdtheory.result import Record
from etdtheory.theory.dynamics.equilibrium import Equilibrium, solutions_in_ball
from etdtheory.theory.dynamics.geometry import side_of
from etdtheory.theory.dynamics.ode import Ode, OdePath
from etdtheory.theory.dynamics.sphere import sphere_equilibria
from etdtheory.theory.solved import SolvedModel

MOST_FEATURES = 1000
_SETTLED = 1e-6


@dataclass(frozen=True, eq=False)
class Ending(Record):
    """What became of one solution. Found by integration, so not proven.

    Attributes:
        equilibrium: The index of the equilibrium at which it settled, or None if it kept moving.
        orbit: If it was still moving, its points over the second half of the time.
    """

    json_keys = "start end time equilibrium"

    start: Floats
    end: Floats
    time: float
    equilibrium: int | None
    orbit: Floats


def equilibria(analysis: SolvedModel, radius: fmpq) -> list[Equilibrium]:
    """The solutions of Cx + b = 0 in the ball, if there are any, and then those on the sphere.

    It must be decided whether there are any.
    """
    n, model = analysis.problem.n_features, analysis.model
    if n > MOST_FEATURES:
        raise NoAnswer(
            f"This limit set has no closed form, and the search for its equilibria takes "
            f"{MOST_FEATURES:,} features at most, not {n:,}."
        )
    inside = [] if analysis.answers.solvable is NO else _solutions(analysis, radius)
    C, b = model.C.enclosure(), model.b.enclosure()
    return inside + sphere_equilibria(C, b, float(radius), inside)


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


def _solutions(analysis: SolvedModel, radius: fmpq) -> list[Equilibrium]:
    """The point or the disc that they make in the ball, around the shortest of them."""
    solution, arithmetic = analysis.solution, analysis.model.arithmetic
    assert solution is not None and solution.theta is not None
    shortest, N = solution.theta, _null_space(analysis)
    if not solution.is_shortest:
        shortest = shortest - N @ arithmetic.solve(N.T @ N, N.T @ shortest)
    side = side_of(arithmetic, shortest, radius)
    if side == "outside":
        return []
    along, inside = np.linalg.qr(N.floats())[0].T, side == "inside"
    attracts = _attracts(analysis) if inside else UNDECIDED
    rest = solutions_in_ball(shortest, along, float(radius), not inside, attracts)
    return [replace(rest, error_bound=None) if side == "undecided" else rest]


def _null_space(analysis: SolvedModel) -> Array:
    """Of C, as columns. It is proven: floats cannot tell a slow direction from a flat one."""
    model, solution, Z = analysis.model, analysis.solution, analysis.off_span
    assert solution is not None and Z is not None
    if solution.unique is YES:
        # A step off W is undone by the step in W that C takes to the same place.
        if solution.zero_off_span is YES:
            return Z
        return Z - model.arithmetic.solve(solution.C_on_span, model.C @ Z)
    return model.arithmetic.kernel_of(model.C)


def _attracts(analysis: SolvedModel) -> Answer:
    model, solution = analysis.model, analysis.solution
    assert solution is not None
    if solution.unique is YES and solution.stable_on_span is not UNDECIDED:
        return solution.stable_on_span
    if model.C.is_zero() is YES:
        return YES
    return UNDECIDED if growth_rate(model.C.enclosure()) is None else NO
