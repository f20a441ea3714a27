"""Everything that, with a problem, decides a set of runs, and the checks on it."""

from dataclasses import dataclass, fields
from math import inf
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from etdtheory.algorithms import weights_of
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.arguments import finite_array, positive, real, whole
from etdtheory.problem.messages import nearest, unexpected
from etdtheory.problem.rates import plain_rate, require_problem
from etdtheory.result import plain
from etdtheory.simulator.stepsize import Constant, Stepsize, read_stepsize

MOST_RUNS = 10**7


@dataclass(frozen=True, eq=False, kw_only=True)
class Settings:
    """None means the problem's own value, or the default of the algorithm."""

    algorithm: str
    beta: Any
    lambda_: Any
    stepsize: Stepsize
    """A constant one is also a float."""
    radius: float | None
    truncate: Literal["trace", "increment"] | None
    K: float | None
    psi: Literal["scale", "clip"] | None
    perturbation: float
    steps: int
    runs: int
    seed: int
    burn_in: int
    start: str | None
    theta0: NDArray[np.float64] | None
    e0: NDArray[np.float64] | None
    F0: NDArray[np.float64] | None

    @property
    def label(self) -> str:
        return "TD(λ)" if self.algorithm == "td" else "ETD(λ)" if self.beta is None else "ETD(λ,β)"

    def to_dict(self) -> dict[str, Any]:
        """Plain data, which `choose_settings` and `simulate` take back as keywords."""
        values = plain({field.name: getattr(self, field.name) for field in fields(self)})
        stepsize = self.stepsize
        values["stepsize"] = float(stepsize) if isinstance(stepsize, Constant) else str(stepsize)
        return values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash((self.algorithm, self.stepsize, self.radius, self.K, self.seed))


def choose_settings(
    problem: Problem,
    *,
    stepsize: Any,
    radius: Any = None,
    steps: Any = 100_000,
    runs: Any = 32,
    seed: Any = 0,
    burn_in: Any = 0,
    algorithm: Any = "etd",
    beta: Any = None,
    lambda_: Any = None,
    truncate: Any = None,
    K: Any = None,
    psi: Any = None,
    perturbation: Any = 0,
    start: Any = None,
    theta0: Any = None,
    e0: Any = None,
    F0: Any = None,
    **unknown: Any,
) -> Settings:
    """The one place that reads the settings, and refuses impossible ones by name."""
    require_problem(problem)
    for name in unknown:
        known = (field.name for field in fields(Settings))
        raise ProblemError(f"There is no setting {name!r} here. {nearest(name, known)}")
    chosen = weights_of(problem, algorithm, beta).algorithm
    if chosen.name not in ("etd", "td"):
        raise chosen.unsupported("runs")
    steps, runs = whole("steps", steps, 0), whole("runs", runs, 1, MOST_RUNS)
    vectors = (problem.n_features,), (runs, problem.n_features)
    if F0 is not None:
        F0 = finite_array("F0", F0, (), (runs,))
        if F0.min() < 0:
            raise unexpected("F0", F0.min(), "a follow-on trace that is 0 or more")
    return Settings(
        algorithm=chosen.name,
        beta=chosen.beta,
        lambda_=plain_rate(lambda_),
        stepsize=read_stepsize(stepsize),
        radius=_radius(radius),
        **_truncation(truncate, K, psi),
        perturbation=positive("perturbation", 0 if perturbation is None else perturbation, True),
        steps=steps,
        runs=runs,
        seed=read_seed(seed),
        burn_in=whole("burn_in", burn_in, 0, max(steps - 1, 0)),
        start=None if start is None else problem.states[state_index(problem, "start", start)],
        theta0=None if theta0 is None else finite_array("theta0", theta0, *vectors),
        e0=None if e0 is None else finite_array("e0", e0, *vectors),
        F0=F0,
    )


def _radius(radius: Any) -> float | None:
    """An infinite radius means no ball, as None does."""
    in_words = isinstance(radius, str) and radius.strip().lower() in ("inf", "infinity")
    if radius is None or in_words or real("radius", radius) == inf:
        return None
    return positive("radius", radius)


def read_seed(seed: Any) -> int:
    return whole("seed", seed, 0, 2**128)


def state_index(problem: Problem, where: str, state: Any) -> int:
    """Text is a state's name, and a whole number is its position in `problem.states`."""
    if isinstance(state, str):
        try:
            return problem.index(state)
        except ProblemError as error:
            raise ProblemError(f"{where}: {str(error).removeprefix('index: ')}") from None
    return whole(where, state, 0, problem.n_states - 1)


def _truncation(truncate: Any, K: Any, psi: Any) -> dict[str, Any]:
    if not isinstance(psi, str | None) or psi not in (None, "scale", "clip"):
        raise unexpected("psi", psi, "'scale' or 'clip'")
    if truncate is None:
        if K is not None or psi == "clip":
            raise ProblemError(
                f"{'psi' if K is None else 'K'} belongs to a truncated variant. Set truncate to "
                "'trace' or 'increment', or leave it out."
            )
        return {"truncate": None, "K": None, "psi": None}
    if not isinstance(truncate, str) or truncate not in ("trace", "increment"):
        raise unexpected("truncate", truncate, "'trace' or 'increment'")
    if K is None:
        raise ProblemError(f"K is missing: truncating the {truncate} needs a bound K above 0.")
    return {"truncate": truncate, "K": positive("K", K), "psi": psi or "scale"}
