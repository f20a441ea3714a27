"""Policies that everyone builds: ε-greedy, ε-mixed and optimal. Each has a row per state."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.groups import Indices, owners
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import limits
from etdtheory.problem.arguments import read_number
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.model import Problem
from etdtheory.problem.rates import require_problem
from etdtheory.problem.values.draft import draft_of
from etdtheory.problem.values.mdp import Mask
from etdtheory.problem.values.names import positive_count
from etdtheory.problem.values.parameters import scope_of
from etdtheory.problem.values.per_state import read_rate
from etdtheory.problem.values.sheet import Sheet, aligned, labelled_as, refuse_masked, unlabelled
from etdtheory.status import with_status_line

_DIRECT_SOLVE = 2000
"""With more states than this, an LU factorisation may fill in."""
_ROUNDS, _SWEEPS = 2000, 20


@with_status_line
def epsilon_mixed(
    policy: ArrayLike,
    epsilon: float,
    available: ArrayLike | None = None,
    *,
    actions: int | None = None,
) -> Any:
    """Return the policy that acts uniformly with chance `epsilon`, and otherwise as `policy` does.

    Args:
        policy: Rows of probabilities, or an action number for each state. Labels are kept.
        available: Marks the actions that exist in each state, if not all do.
        actions: How many actions there are, if the policy gives action numbers.

    >>> epsilon_mixed([1, 0], 0.5).tolist()
    [0.75, 0.25]
    """
    rows = _rows("policy", policy)
    if actions is not None and rows.ndim == 1:
        count = positive_count("actions", actions)
        if not np.isin(rows, np.arange(count)).all() or count * len(rows) > limits.ENTRIES:
            raise unexpected("policy", policy, f"an action from 0 to {count - 1} for each state")
        rows = (rows[:, None] == np.arange(count)).astype(np.float64)
    elif rows.ndim == 1 and len(rows) > 1 and _may_be_actions(policy, rows):
        raise ProblemError(
            f"policy: {shown(policy)} could be an action for each state, or one row of "
            "probabilities. For actions, pass their number, as in actions=4. "
            "For a row, give a list."
        )
    total = rows.sum(axis=-1, keepdims=True)
    if (rows < 0).any() or not ((np.abs(total - 1) < 1e-5) | (total == 0)).all():
        raise unexpected("policy", policy, "rows of probabilities. For values, use epsilon_greedy")
    mask = np.ones(rows.shape)
    if available is not None:
        mask = _rows("available", aligned("available", available, policy)) != 0
    if mask.shape != rows.shape:
        raise unexpected("available", available, f"the policy's shape, {rows.shape}")
    return labelled_as(policy, _mixed(rows, epsilon, mask * (total > 0)))


@with_status_line
def epsilon_greedy(values: ArrayLike, epsilon: float) -> Any:
    """Return the ε-greedy policy, in which tied actions share evenly.

    Args:
        values: A row of action values for each state. Labels are kept. An action whose value is
            −∞, or masked, is unavailable.
        epsilon: The chance of acting uniformly.

    >>> epsilon_greedy([[3, 7]], 0.5).tolist()
    [[0.25, 0.75]]
    """
    q = _rows("values", values, masked=-np.inf)
    available = q > -np.inf
    greedy = _evenly((q == q.max(axis=-1, keepdims=True)) & available)
    return labelled_as(values, _mixed(greedy, epsilon, available))


def _mixed(rows: Floats, epsilon: float, available: Floats | Mask) -> Floats:
    share = read_number("epsilon", epsilon)
    if not 0 <= share <= 1:
        raise unexpected("epsilon", epsilon, "a number from 0 to 1")
    return (1 - share) * rows + share * _evenly(available)


def _may_be_actions(policy: Any, row: Floats) -> bool:
    """A list of 0s and one 1 is a row. As solvers return such numbers, they may be actions."""
    if (row % 1).any():
        return False
    if hasattr(policy, "iloc") and policy.index.dtype.kind not in "iu":
        return bool(row.sum() != 1)
    return row.sum() != 1 or isinstance(draft_of({"target": policy})["target"], Sheet)


def _evenly(mask: Floats | Mask) -> Floats:
    return mask / np.maximum(mask.sum(axis=-1, keepdims=True), 1)


def _rows(name: str, value: object, masked: float | None = None) -> Floats:
    try:
        rows: Any = np.ma.array(unlabelled(name, value))
        # Through text, so that a float32 third or tenth is not widened with its rounding.
        floats = (rows.data.astype(str) if rows.dtype == np.float32 else rows.data).astype(float)
    except ProblemError:
        raise
    except (TypeError, ValueError):
        rows = floats = np.empty(0)
    if masked is None:
        refuse_masked(name, rows)
    elif np.ma.is_masked(rows):
        floats[rows.mask] = masked
    if floats.ndim not in (1, 2) or not floats.size or not (floats < np.inf).all():
        raise unexpected(name, value, "a row of numbers per state, with one per action")
    return np.asarray(floats)


@with_status_line
def greedy_optimal(problem: Problem) -> Floats:
    """Return a deterministic optimal policy for `problem`, with a row for each of your own states.

    It is found in floating point, and takes the first of tied actions. A γ of 1 counts as 1 − 10⁻⁹,
    so that a policy that reaches its reward is preferred to one that only could.

    >>> import etdtheory as etd
    >>> greedy_optimal(etd.load("random-walk"))[0].tolist()  # It goes right.
    [0.0, 1.0]
    """
    from scipy.sparse.linalg import spsolve

    require_problem(problem)
    if problem.dynamics.states.kind != "state":
        raise ProblemError("greedy_optimal takes a Problem about state values.")
    own = problem.dynamics
    N, K = len(own.states), len(own.choice_state)
    scope = scope_of(problem.parameters)
    gamma = read_rate("gamma", problem.draft["gamma"], own.states, scope).floats
    gamma = np.append(np.minimum(gamma, 1 - 1e-9), 0)
    choice, p = owners(own.outcome_offsets), own.probability.floats
    r = np.bincount(choice, p * own.reward.floats, K)
    weights = (p * gamma[own.successor], (choice, own.successor))
    acting, firsts, state = np.unique(own.choice_state, return_index=True, return_inverse=True)
    PGamma = sparse.csr_array(weights, shape=(K, N + 1))[:, acting]

    def improved(v: Floats) -> tuple[Floats, Mask]:
        q = r + PGamma @ v
        best = np.maximum.reduceat(q, firsts)
        return best, q >= (best - 1e-12 * np.abs(best))[state]

    def first_of(tied: Mask) -> Indices:
        return np.minimum.reduceat(np.where(tied, np.arange(K), K), firsts)

    v, chosen = np.zeros(len(acting)), firsts
    for _ in range(_ROUNDS):
        if len(acting) <= _DIRECT_SOLVE:
            v = spsolve(sparse.eye_array(len(acting), format="csr") - PGamma[chosen], r[chosen])
        for _ in range(_SWEEPS):
            v = np.maximum.reduceat(r + PGamma @ v, firsts)
        best, tied = improved(v)
        if tied[chosen].all() and np.abs(best - v).max() <= 1e-13 * np.abs(best).max():
            policy = np.zeros((N, len(own.actions)))
            policy[acting, own.choice_action[first_of(tied)]] = 1
            return policy
        chosen = np.where(tied[chosen], chosen, first_of(tied))
    raise NoAnswer("The optimal values did not settle. Use a smaller gamma.")
