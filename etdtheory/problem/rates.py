"""Numbers that are given beside a problem, such as an algorithm's β, read in its terms."""

from contextlib import suppress
from typing import Any

import numpy as np

from etdtheory.algebra.numbers import Numbers
from etdtheory.problem.messages import unexpected
from etdtheory.problem.model import Problem
from etdtheory.problem.values.draft import private_copy
from etdtheory.problem.values.names import Axis
from etdtheory.problem.values.numbers.cells import Where, read_cells
from etdtheory.problem.values.parameters import scope_of
from etdtheory.problem.values.per_state import read_rate, resolved
from etdtheory.problem.values.tables import shape_of


def require_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise unexpected("problem", problem, "a Problem, such as load('five-state') gives")


def read_numbers(problem: Problem, cells: list[Any], where: Where) -> Numbers:
    """Numbers, or expressions in the problem's parameters, each read on its own."""
    scope = scope_of(problem.parameters, problem.free)
    return read_cells(cells, where, scope).numbers(np.arange(len(cells) + 1))[0]


def read_decay(problem: Problem, beta: Any) -> tuple[Any, Numbers]:
    """β as data that holds no function, and its value in each of the problem's states.

    `beta` is one number or expression, which applies where γ > 0, or one for each state.
    """
    scope = scope_of(problem.parameters, problem.free)
    own, N = problem.dynamics.states, problem.n_states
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
    return beta, decay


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
