"""How far Φθ* is from v. These are floating-point figures, with no proven bound.

A norm is the root of a weighted mean square: the weights are scaled to sum to 1, and the added
`end` state is left out.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse

from etdtheory.algebra.arithmetic import Array, Floats
from etdtheory.problem import Problem
from etdtheory.theory.model import Model

_BLOCK = 2**22


@dataclass(frozen=True)
class Errors:
    d_norm: float
    best_d_norm: float
    """The least that any θ reaches."""
    m_norm: float
    best_m_norm: float


def scaled_weights(problem: Problem, weights: Floats) -> Floats:
    weights = np.array(weights)
    if problem.end is not None:
        weights[problem.end] = 0
    return weights / (weights.sum() or 1)


def value_error(problem: Problem, values: Floats, weights: Floats, theta: Floats) -> Floats:
    """The norm of Φθ − v, for each θ along the last axis."""
    Phi, weights = problem.features.floats, scaled_weights(problem, weights)
    thetas = theta.reshape(-1, problem.n_features)
    block = max(1, _BLOCK // problem.n_states)
    squares = np.empty(len(thetas))
    with np.errstate(over="ignore", invalid="ignore"):  # A diverged run has no finite error.
        for first in range(0, len(thetas), block):
            misses = Phi @ thetas[first : first + block].T - values[:, None]
            squares[first : first + block] = weights @ misses**2
    return np.sqrt(squares).reshape(theta.shape[:-1])


def errors(model: Model, theta: Array) -> Errors:
    # The miss is taken in the model's arithmetic, so that an exact fit has an error of 0.
    miss = (model.Phi @ theta - model.v).floats()
    norms = []
    for weights in (model.d.floats(), model.m.floats()):
        root = np.sqrt(scaled_weights(model.problem, weights))
        size = best = float(linalg.norm(root * miss, check_finite=False))
        if 0 < size < np.inf:
            rest = miss - model.problem.features.floats @ best_fit(model.problem, miss, weights)
            best = min(size, float(linalg.norm(root * rest, check_finite=False)))
        norms += [size, best]
    return Errors(*norms)


def amplification(model: Model) -> float:
    """The m-norm of the oblique projection Φ(−C)⁺ΦᵀM̄(I − P^λ).

    The m-norm error of θ* is at most this many times the best, if P^λ keeps to the emphasized
    states.
    """
    m = model.m.floats()
    visits = model.bootstrap.solve_transposed(model.Phi * model.m[:, None])
    left = (visits - (model.P.T @ visits) * model.gamma[:, None]).floats()[m > 0]
    root = np.sqrt(m[m > 0])[:, None]
    features = np.linalg.qr(model.Phi.floats()[m > 0] * root, mode="r")
    tests: Any = np.linalg.qr(left / root, mode="r")
    return float(linalg.norm(features @ linalg.pinv(model.C.floats()) @ tests.T, 2))


def best_fit(problem: Problem, values: Floats, weights: Floats) -> Floats:
    """A θ for which Φθ is nearest to the values, in the norm with these weights."""
    Phi, root = problem.features.floats, np.sqrt(scaled_weights(problem, weights))
    if Phi.shape[0] * Phi.shape[1] <= 4 * Phi.nnz:
        A = Phi.toarray() * root[:, None]
        gram = A.T @ A
    else:
        A = sparse.diags_array(root) @ Phi
        gram = (A.T @ A).toarray()
    squares = np.diag(gram)
    scale = (squares > 1e-290) / np.sqrt(np.maximum(squares, 1e-290))
    # Pivoting picks independent columns, which have the same span.
    factor, order, rank, _ = linalg.lapack.dpstrf(gram * scale[:, None] * scale)
    basis, x = order[:rank] - 1, np.zeros(len(scale))
    for _ in range(3 if rank else 0):  # Refinement wins back what the normal equations lose.
        slopes = (scale * (A.T @ (root * values - A @ (scale * x))))[basis]
        x[basis] += linalg.cho_solve((factor[:rank, :rank], False), slopes, check_finite=False)
    return scale * x
