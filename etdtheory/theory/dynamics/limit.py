"""The limit set L_B of the projected mean ODE, for a ball of any radius."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike

from etdtheory.algebra.arithmetic import Floats, Undecided
from etdtheory.answer import UNDECIDED, YES
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import read_exact
from etdtheory.problem.arguments import float_array
from etdtheory.problem.messages import shown
from etdtheory.result import Result
from etdtheory.status import with_status_line
from etdtheory.theory.dynamics.boundary import boundary_point
from etdtheory.theory.dynamics.equilibrium import Equilibrium, solutions_in_ball
from etdtheory.theory.dynamics.exploration import Ending, endings, equilibria
from etdtheory.theory.dynamics.geometry import Side, side_of
from etdtheory.theory.dynamics.line import line_equilibria
from etdtheory.theory.dynamics.ode import MANY_FEATURES, Ode, OdePath, checked_start
from etdtheory.theory.radii import exceeds, round_above
from etdtheory.theory.solved import SolvedModel

Kind = Literal["interior point", "boundary point", "flat", "interval", "numerical"]


@dataclass(frozen=True, eq=False, repr=False)
class LimitSet(Result):
    """Where the mean ODE ends up, from anywhere in the ball. `Analysis.limit_set` gives it.

    It is proven, unless its `kind` is "numerical".

    Attributes:
        kind: "interior point", "boundary point", "flat", "interval" or "numerical". An interval is
            the whole ball of a problem with one feature.
        solution_side: Whether θ* is "inside", "on" or "outside" the sphere. Floats may leave it
            "undecided", and it is None if there is no θ*.
        equilibria: An `Equilibrium` for each place where a solution can rest.
        starts: Where `solutions` start. With none given, at θ₀.

    Example:
        >>> import etdtheory as etd
        >>> limit = etd.analyze(etd.load("interest")).limit_set(radius=10)
        >>> limit.kind, limit.point.tolist(), float(limit.distance([4, 5]))
        ('interior point', [4.0, 2.0], 3.0)
    """

    view: ClassVar[str] = "limit"
    json_keys = """analysis.problem.name *analysis.algorithm analysis.arithmetic radius kind proven
        point error_bound directions equilibria endings solutions=_solution_ends solution_side
        analysis.definiteness analysis.answers.stable analysis.answers.stable_on_span
        analysis.notes"""

    analysis: SolvedModel
    radius: float
    kind: Kind
    solution_side: Side | None
    equilibria: tuple[Equilibrium, ...]
    starts: tuple[Floats, ...] = ()

    @property
    def proven(self) -> bool:
        return self.kind != "numerical"

    @property
    def is_one_equilibrium(self) -> bool:
        """Whether it is proven to be one point or one flat, where every solution comes to rest."""
        return self.kind not in ("interval", "numerical")

    @property
    def point(self) -> Floats | None:
        """The limit, or θ* for a flat. If `numerical`, the one point that every start led to."""
        if self.proven:
            return self.equilibria[0].point if self.is_one_equilibrium else None
        index, *others = {ending.equilibrium for ending in self.endings}
        if others or index is None or len(self.equilibria[index].directions):
            return None
        return self.equilibria[index].point

    @property
    def directions(self) -> Floats:
        """Orthonormal rows along the flat. There are none for the other kinds."""
        none = np.empty((0, self.analysis.problem.n_features))
        return self.equilibria[0].directions if self.is_one_equilibrium else none

    @property
    def error_bound(self) -> float | None:
        """Proven, on the distance of `point` from the true one."""
        return self.equilibria[0].error_bound if self.is_one_equilibrium else None

    @cached_property
    @with_status_line
    def endings(self) -> tuple[Ending, ...]:
        """Unless it is one equilibrium, what became of the solutions from θ₀ and other starts."""
        if self.is_one_equilibrium:
            return ()
        return tuple(endings(self.ode, self.equilibria, self._theta0, self.horizon))

    @property
    def _theta0(self) -> Floats:
        return self.analysis.problem.theta0.floats

    def distance(self, thetas: ArrayLike) -> Floats:
        """Give the distance from the limit set, for each θ on the last axis of `thetas`.

        If it is `numerical`, from the part that was found: its equilibria, and the solutions that
        kept moving. The orbits that join equilibria are left out.
        """
        points, n = float_array("thetas", thetas), self.analysis.problem.n_features
        if points.shape[-1:] != (n,):
            raise ProblemError(f"thetas: got shape {points.shape}, expected a last axis of {n}.")
        if self.kind == "interval":
            return np.maximum(np.abs(points[..., 0]) - self.radius, 0)[()]
        with np.errstate(invalid="ignore"):  # A diverged run is infinitely far.
            each = [rest.distance(points) for rest in self.equilibria]
        if orbits := [ending.orbit for ending in self.endings if len(ending.orbit)]:
            from scipy.spatial import KDTree

            finite = np.asarray(np.isfinite(points).all(axis=-1))
            nearest = KDTree(np.vstack(orbits)).query(np.where(finite[..., None], points, 0))[0]
            each.append(np.where(finite, nearest, np.nan))
        distances = np.min(each, axis=0)
        return np.where(np.isinf(points).any(axis=-1), np.inf, distances)[()]

    @with_status_line
    def path(self, start: ArrayLike | None = None, times: ArrayLike | None = None) -> OdePath:
        """Integrate the ODE in this ball.

        Args:
            start: Where the solution starts. By default it is θ₀.
            times: When to report it, in increasing order. By default it runs until it has settled.
                A step of size α lasts α, or with episodes α over the `episode_factor`.
        """
        start = self._theta0 if start is None else start
        if times is None:
            return self.ode.follow(start, self.horizon)
        return self.ode.solve(start, times)

    @cached_property
    def ode(self) -> Ode:
        model = self.analysis.model
        return Ode(model.C.floats(), model.b.floats(), self.radius)

    @cached_property
    def horizon(self) -> float:
        """A time by which solutions have settled, if they do."""
        multipliers = [rest.multiplier for rest in self.equilibria]
        drawn_in = self.proven and self.analysis.answers.stable_on_span is YES
        return self.ode.settling_time(multipliers if drawn_in else [0.0, *multipliers])

    def starting_at(self, *starts: ArrayLike) -> "LimitSet":
        """The same limit set, reported and drawn with the solutions from these starts."""
        n = self.analysis.problem.n_features
        return replace(self, starts=tuple(checked_start(start, n) for start in starts))

    @cached_property
    @with_status_line
    def solutions(self) -> tuple[OdePath, ...]:
        """A second route to the limit set. With many features, only from starts asked for."""
        if not self.starts and self.analysis.problem.n_features <= MANY_FEATURES:
            return (self.path(),)
        return tuple(self.path(start) for start in self.starts)

    @property
    def _solution_ends(self) -> list[dict[str, object]]:
        return [
            {
                "start": path.theta[0],
                "end": path.theta[-1],
                "time": path.times[-1],
                "distance": self.distance(path.theta[-1]),
                "first_reflection": path.first_reflection,
            }
            for path in self.solutions
        ]

    def __repr__(self) -> str:
        return f"<LimitSet at radius {self.radius:g}: {self.kind}, point = {self.point}>"


def limit_set(analysis: SolvedModel, radius: float | Fraction | str | None = None) -> LimitSet:
    """L_B. A float radius is its shortest decimal, and None is the recommended radius."""
    exact_radius = None if radius is None else read_radius(radius)
    analysis.require_dynamics()
    if analysis.answers.solvable is UNDECIDED:
        raise NoAnswer(f"The limit set is not known. {analysis.why_no_solution}")
    exact_radius = exact_radius or read_radius(default_radius(analysis))
    theta, r = analysis.array("theta"), float(exact_radius)
    side = None if theta is None else side_of(analysis.model.arithmetic, theta, exact_radius)
    if side == "undecided" and analysis.fallback:
        return limit_set(analysis.fallback, str(exact_radius))
    if analysis.answers.definite_on_span is YES and side is not None:
        return (_solutions if side in ("inside", "on") else _boundary)(analysis, r, side)
    stable = analysis.answers.stable is YES
    if analysis.definiteness == "semidefinite" and stable and side == "inside":
        return _solutions(analysis, r, side)  # LaSalle's principle.
    if side is not None and exceeds(exact_radius, analysis.radius.stable):
        return _solutions(analysis, r, "inside")
    if analysis.problem.n_features == 1 and (
        rests := line_equilibria(analysis, exact_radius, side)
    ):
        kind: Kind = "interval" if side in ("inside", "on") else "boundary point"
        return LimitSet(analysis, r, kind, side, rests)
    try:
        return LimitSet(analysis, r, "numerical", side, tuple(equilibria(analysis, exact_radius)))
    except Undecided as reason:
        raise NoAnswer(f"The solutions of Cθ + b = 0 are undecided: {reason}.") from None


def default_radius(analysis: SolvedModel) -> float:
    """The recommended radius, or where there is none a round one well above |θ*| and |θ₀|."""
    points = analysis.theta, analysis.problem.theta0.floats
    longest = max(math.hypot(*point) for point in points if point is not None)
    radius = analysis.radius.recommended or round_above(2 * longest)
    if radius > 1e100:
        raise NoAnswer(
            "This problem needs a radius above 1e100, which is the largest taken. Rescale the "
            "rewards or the features, or give a smaller radius."
        )
    return max(radius, 1e-100)


def _solutions(analysis: SolvedModel, radius: float, side: Side) -> LimitSet:
    theta = analysis.array("theta")
    assert theta is not None
    rest = solutions_in_ball(theta, analysis.null_directions, radius, side == "on", YES)
    kind: Kind = "flat" if len(rest.directions) else "interior point"
    return LimitSet(analysis, radius, kind, side, (rest,))


def _boundary(analysis: SolvedModel, radius: float, side: Side) -> LimitSet:
    model, solution, c = analysis.model, analysis.solution, analysis.c or 0.0
    assert solution is not None
    if not c and model.arithmetic.rounds:
        raise NoAnswer(" ".join(["The limit set is not known.", *analysis.undecided]))
    found = boundary_point(model.arithmetic, solution.C_on_span, model.b, c, radius)
    none = np.empty((0, len(found.point)))
    rest = Equilibrium(found.point, none, 0.0, True, found.multiplier, YES, found.error_bound)
    return LimitSet(analysis, radius, "boundary point", side, (rest,))


def read_radius(radius: object) -> fmpq:
    with suppress(ProblemError):
        exact = read_exact("radius", str(radius))
        if 1 <= exact * 10**100 <= 10**200:
            return exact
    raise ProblemError(
        f"radius: got {shown(radius)}, expected a positive number, from 1e-100 to 1e100."
    )
