"""How far Φθ* is from v. These are floating-point figures, with no proven bound.

A norm is the root of a weighted mean square: the weights are scaled to sum to 1, and the added
`end` state is left out.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from etdtheory.algebra.arithmetic import Array, Floats
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.floats.columns import column_sizes
from etdtheory.algebra.floats.lifting import lift_table
from etdtheory.algebra.rounding import SMALL, UNIT, quietly
from etdtheory.problem import Problem
from etdtheory.problem.messages import unexpected
from etdtheory.theory.model import Model
from etdtheory.theory.traces.moments import eligibility_means

_BLOCK = 2**22
_SHARP = 1e-13
LOOSE = 1e-3
"""A figure is not trusted if rounding may account for more than this share of it."""


@dataclass(frozen=True)
class Errors:
    """Estimates of the root mean square of Φθ* − v.

    Attributes:
        d_norm: With the states weighted by their visits d.
        m_norm: With the states weighted by their emphasis m.
        interest_norm: Weighted by d∘i, with the problem's own interest. Compare algorithms by this
            one.
        best_d_norm, best_m_norm, best_interest_norm: The least that any θ reaches.
    """

    d_norm: float
    best_d_norm: float
    m_norm: float
    best_m_norm: float
    interest_norm: float
    best_interest_norm: float


def is_loose(array: Array) -> bool:
    ball = array.enclosure()
    return not ball.rad.max() <= LOOSE * np.abs(ball.mid).max()


def has_uneven_interest(problem: Problem) -> bool:
    """Whether the d∘i-norm differs from the d-norm."""
    return bool(np.ptp(problem.interest.floats[: problem.end]))


def norm_weights(model: Model, norm: str | ArrayLike) -> Floats:
    """The weights that a name stands for, or the user's own, checked."""
    problem = model.problem
    if isinstance(norm, str):
        if norm == "interest":
            return (model.d * model.arithmetic.vector(problem.interest)).floats()
        if norm in ("d", "m"):
            return (model.d if norm == "d" else model.m).floats()
        raise unexpected("norm", norm, "'d', 'm', 'interest' or a weight for each state")
    return _given_weights(problem, norm)


def _given_weights(problem: Problem, given: Any) -> Floats:
    """By name, or in the order of `problem.states`. A state that is not named has no weight."""
    places: Any = slice(None)
    if hasattr(given, "items"):
        places = [problem.index(name) for name, _ in given.items()]
        given = [weight for _, weight in given.items()]
    weights = np.zeros(problem.n_states)
    with suppress(TypeError, ValueError):
        values: Floats = np.ma.filled(np.ma.asarray(given, dtype=float), np.nan)
        if isinstance(places, slice) and values.shape == (problem.end,):
            places = slice(problem.end)
        if values.shape == weights[places].shape and ((values >= 0) & (values < np.inf)).all():
            weights[places] = values
    if not weights[: problem.end].any():
        wanted = f"a weight ≥ 0 for each of the {problem.n_states:,} `states`, and not all 0"
        raise unexpected("norm", given, wanted)
    return weights / weights.max()


def scaled_weights(problem: Problem, weights: Floats) -> Floats:
    weights = np.array(weights)
    if problem.end is not None:
        weights[problem.end] = 0
    return weights / (weights.sum() or 1)


def value_error(problem: Problem, values: Floats, weights: Floats, theta: Floats) -> Floats:
    """The norm of Φθ − v, for each θ along the last axis."""
    Phi, weights = problem.features.floats, scaled_weights(problem, weights)
    thetas = theta.reshape(-1, problem.n_features)
    N, n = Phi.shape
    if min(N, len(thetas)) > 4 * n and N * n <= 4 * Phi.nnz:
        # A rotation keeps lengths, and leaves n + 1 rows for each θ to pass through in place of N.
        weighted = np.sqrt(weights)[:, None] * np.c_[Phi.toarray(), values]
        R = np.asarray(np.linalg.qr(weighted, mode="r"))
        Phi, values, weights = R[:, :n], R[:, n], np.ones(len(R))
    block = max(1, _BLOCK // len(values))
    squares = np.empty(len(thetas))
    with np.errstate(over="ignore", invalid="ignore"):  # A diverged run has no finite error.
        for first in range(0, len(thetas), block):
            misses = Phi @ thetas[first : first + block].T - values[:, None]
            squares[first : first + block] = weights @ misses**2
    return np.sqrt(squares).reshape(theta.shape[:-1])


@quietly
def errors(model: Model, theta: Array) -> Errors | None:
    """None if rounding has left little of v or of Φθ."""
    difference = _miss(model, theta)
    miss = difference.mid
    scale = max(np.abs(x).max() for x in (miss, model.v.floats(), model.r.floats()))
    if not difference.rad.max() <= max(LOOSE * scale, SMALL) < np.inf:
        return None
    norms = []
    for weights in (norm_weights(model, norm) for norm in ("d", "m", "interest")):
        root = np.sqrt(scaled_weights(model.problem, weights))
        size = best = float(linalg.norm(root * miss, check_finite=False))
        if 0 < size < np.inf:
            rest = miss - model.problem.features.floats @ best_fit(model.problem, miss, weights)
            best = min(size, float(linalg.norm(root * rest, check_finite=False)))
        norms += [size, best]
    return Errors(*norms)


def _miss(model: Model, theta: Array) -> Ball:
    """Φθ − v. Long fractions are slow, so they are used only in the states where floats cancel."""
    Phi = model.Phi if model.arithmetic.rounds else lift_table(model.problem.features)
    miss = Ball.of(Phi @ theta.enclosure()) - model.v.enclosure()
    lost = np.flatnonzero(~(miss.rad < _SHARP * np.abs(miss.mid)))
    if len(lost) and not model.arithmetic.rounds:
        exact = (model.Phi[lost] @ theta - model.v[lost]).enclosure()
        miss.mid[lost], miss.rad[lost] = exact.mid, exact.rad
    return miss


@quietly
def amplification(model: Model, rank: int) -> float | None:
    """The m-norm of the oblique projection Φ(−C)⁺ΦᵀM̄(I − P^λ), or None if rounding hides it.

    The m-norm error of θ* is at most this many times the best, if P^λ keeps to the emphasized
    states. It is 1/cos of the widest angle between two spans, so the features' scale is no matter.
    """
    if not rank:
        return 1.0
    m = model.m.floats()
    visits = eligibility_means(model, model.Phi)
    left = (visits - (model.P.T @ visits) * model.gamma[:, None]).enclosure()[m > 0]
    root = np.sqrt(m[m > 0])[:, None]
    features, tests = model.Phi.floats()[m > 0] * root, left.mid / root
    if len(root) < rank or not (np.isfinite(features).all() and np.isfinite(tests).all()):
        return None
    doubt = column_sizes(left.rad / root) / column_sizes(tests)
    U, R, order = linalg.qr(_levelled(features), mode="economic", pivoting=True)
    V, L = linalg.qr(_levelled(tests[:, order[:rank]]), mode="economic")
    cosine = linalg.svdvals(U[:, :rank].T @ V)[-1]
    independence = min(np.abs(np.diag(R)[:rank]).min(), np.abs(np.diag(L)).min())
    trusted = doubt[order[:rank]].max() + UNIT < LOOSE * independence * cosine
    return float(max(1 / cosine, 1)) if trusted else None


def _levelled(A: Floats) -> Floats:
    sizes = column_sizes(A)
    return A / np.where(sizes > 0, sizes, 1)


def best_fit(problem: Problem, values: Floats, weights: Floats) -> Floats:
    """A θ for which Φθ is nearest to the values, in the norm with these weights."""
    Phi, root = problem.features.floats, np.sqrt(scaled_weights(problem, weights))
    # Squares of the features themselves could underflow.
    units = 1 / np.maximum(abs(Phi).max(axis=0).toarray().ravel(), 1e-300)
    if Phi.shape[0] * Phi.shape[1] <= 4 * Phi.nnz:
        A = Phi.toarray() * units
        A *= root[:, None]
        gram = A.T @ A
    else:
        A = sparse.diags_array(root) @ (Phi @ sparse.diags_array(units))
        gram = (A.T @ A).toarray()
    squares = np.diag(gram)
    scale = (squares > 1e-290) / np.sqrt(np.maximum(squares, 1e-290))
    # Pivoting picks independent columns, which have the same span.
    factor, order, rank, _ = linalg.lapack.dpstrf(gram * scale[:, None] * scale)
    near = rank < len(scale) or np.diag(factor).min() < 1e-5
    if near and not sparse.issparse(A) and A.size * len(scale) <= 10**10:
        # The Gram matrix squares the gap between columns, which is tiny between high powers.
        x = linalg.lstsq(A * scale, root * values, 1e-13, check_finite=False)[0]
        return units * (scale * x)
    basis, x = order[:rank] - 1, np.zeros(len(scale))
    for _ in range(3 if rank else 0):  # Refinement wins back what the normal equations lose.
        slopes = (scale * (A.T @ (root * values - A @ (scale * x))))[basis]
        x[basis] += linalg.cho_solve((factor[:rank, :rank], False), slopes, check_finite=False)
    return units * (scale * x)
