"""The choice between ETD(λ), ETD(λ,β) and off-policy TD(λ), which are one family."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from etdtheory.algebra.numbers import Numbers
from etdtheory.errors import ProblemError
from etdtheory.problem.messages import unexpected
from etdtheory.problem.model import Problem
from etdtheory.problem.values.draft import private_copy
from etdtheory.problem.values.names import Axis
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.per_state import read_rate, resolved
from etdtheory.problem.values.tables import shape_of


@dataclass(frozen=True, eq=False)
class Algorithm:
    name: Literal["etd", "td"]
    beta: Any
    """As given, in plain data for records. None for ETD(λ) and TD(λ)."""
    label: str
    decay: Numbers
    """What the follow-on trace is multiplied by on entering each state: γ, β or 0."""
    interest: Numbers

    @property
    def is_plain_etd(self) -> bool:
        """ETD(λ) itself, whose follow-on trace decays by γ."""
        return self.name == "etd" and self.beta is None


def require_problem(problem: Any) -> None:
    if not isinstance(problem, Problem):
        raise unexpected("problem", problem, "a Problem, such as load('five-state') gives")


def choose_algorithm(problem: Problem, algorithm: str = "etd", beta: Any = None) -> Algorithm:
    """`beta` is one number or expression, which applies where γ > 0, or one for each state."""
    require_problem(problem)
    name = algorithm.strip().lower() if isinstance(algorithm, str) else None
    N = problem.n_states
    if name == "td":
        if beta is not None:
            raise ProblemError("beta belongs to ETD(λ,β). Leave it out, or use the algorithm etd.")
        return Algorithm("td", None, "TD(λ)", Numbers.constant(0, N), Numbers.constant(1, N))
    if name != "etd":
        raise unexpected("algorithm", algorithm, "'etd' or 'td'")
    if beta is None:
        return Algorithm("etd", None, "ETD(λ)", problem.gamma, problem.interest)

    scope = Scope({key: each.value for key, each in problem.parameters.items()}, problem.free)
    own = problem.dynamics.states
    beta = private_copy("beta", beta)
    ours = shape_of(beta)[:1] == (N,) and len(own) != N
    beta = resolved("beta", beta, Axis("state", problem.states) if ours else own)
    shape = shape_of(beta)
    if shape and problem.kept is not None and (shape[0] == len(own) or shape[0] != N):
        decay = read_rate("beta", beta, own, scope)[problem.kept]
        decay = Numbers.concatenate([decay, Numbers.constant(0, N - len(decay))])
    else:
        decay = read_rate("beta", beta, Axis("state", problem.states), scope)
        if shape and problem.end is not None:  # No trace outlives its episode.
            decay = Numbers.concatenate([decay[: problem.end], Numbers.constant(0, 1)])
    if not shape and not (discounted := problem.gamma.support).all():
        decay = Numbers.concatenate([Numbers.of([0]), decay[0]])[discounted.astype(np.int8)]
    return Algorithm("etd", plain_rate(beta), "ETD(λ,β)", decay, problem.interest)


def plain_rate(rate: Any) -> Any:
    """β or λ as JSON data with the same exact value. Text stays only where no float says it."""
    if isinstance(rate, np.ndarray | np.generic):
        rate = rate.tolist()
    if isinstance(rate, list | tuple):
        return [plain_rate(item) for item in rate]
    if isinstance(rate, dict):
        return {str(name): plain_rate(item) for name, item in rate.items()}
    if isinstance(rate, int | float | None):
        return rate
    with suppress(ValueError):
        if str(rate) in (repr(float(str(rate))), "0", "1"):
            return float(str(rate))
    return str(rate)
