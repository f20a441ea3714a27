"""The paper's formulas as printed, in fractions. Nothing here uses the package.

It is slow and simple: dense inverses, the moments of z = (e, F, 1) as one linear system, and
bisection for whatever is not rational.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

Array = Any
"""A NumPy array of `fmpq`."""


def exact(values: Any) -> Array:
    """Floats at their binary values, and fractions and integers as they are."""
    convert = np.frompyfunc(lambda x: fmpq(*Fraction(x).as_integer_ratio()), 1, 1)
    return convert(np.asarray(values).astype(object))


def identity(size: int) -> Array:
    return exact(np.eye(size, dtype=int))


def _flint(A: Array) -> fmpq_mat:
    return fmpq_mat(*A.shape, A.ravel().tolist())


def solve(A: Array, B: Array) -> Array:
    X = _flint(A).solve(_flint(B.reshape(len(B), -1)))
    return np.array(X.entries(), dtype=object).reshape(B.shape)


def row_basis(A: Array) -> Array:
    reduced, rank = _flint(A).rref()
    return np.array(reduced.entries(), dtype=object).reshape(A.shape)[:rank]


def sign(S: Array) -> str:
    """Of a symmetric matrix, from the sums of its principal minors."""
    sums = _flint(-S).charpoly().coeffs()
    return "neither" if min(sums) < 0 else "definite" if sums[0] > 0 else "semidefinite"


def is_stable(A: Array) -> bool:
    """By Hurwitz's determinants."""
    a, n = _flint(A).charpoly().coeffs()[::-1], len(A)
    H = [[a[k] if 0 <= (k := 2 * j - i + 1) <= n else 0 for j in range(n)] for i in range(n)]
    return all(_flint(np.array(H, dtype=object)[:k, :k]).det() > 0 for k in range(1, n + 1))


def bracket(is_below: Callable[[fmpq], bool], bits: int = 90) -> tuple[fmpq, fmpq]:
    """Around the positive number at which `is_below` turns false."""
    low, high = -1, 1
    while not is_below(fmpq(2) ** low):
        low *= 2
    while is_below(fmpq(2) ** high):
        high *= 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if is_below(fmpq(2) ** middle) else (low, middle)
    ends = fmpq(2) ** low, fmpq(2) ** high
    for _ in range(bits):
        half = sum(ends) / 2
        ends = (half, ends[1]) if is_below(half) else (ends[0], half)
    return ends


class Reference:
    """From the arguments of `Problem.from_arrays`, under Assumption 2.1."""

    def __init__(self, arrays: dict[str, Any], algorithm: str = "etd", beta: Any = None) -> None:
        self.p, self.R = exact(arrays["P"]), exact(arrays["R"])
        self.target, self.behavior = exact(arrays["target"]), exact(arrays["behavior"])
        N = len(self.p)
        I, tabular = identity(N), isinstance(arrays["features"], str)
        self.Phi = Phi = I if tabular else exact(arrays["features"])
        self.gamma, self.lambda_, self.interest = (
            exact(np.broadcast_to(arrays.get(key, 1), N))
            for key in ("gamma", "lambda_", "interest")
        )
        self.beta = self.gamma if beta is None else exact([beta if g else 0 for g in self.gamma])
        if algorithm == "td":
            self.beta, self.interest = exact([0] * N), exact([1] * N)

        P, chain = ((share[:, :, None] * self.p).sum(1) for share in (self.target, self.behavior))
        r = (self.target[:, :, None] * self.p * self.R).sum((1, 2))
        self.stationary = d = solve((I - chain + 1).T, exact([1] * N))
        self.values = solve(I - P * self.gamma, r)
        bootstrap = I - P * (self.gamma * self.lambda_)
        self.P_lambda, self.r_lambda = I - solve(bootstrap, I - P * self.gamma), solve(bootstrap, r)
        self.f = solve((I - P * self.beta).T, d * self.interest)
        if algorithm == "etd" and beta is None:
            self.emphasis = solve((I - self.P_lambda).T, d * self.interest)
        else:
            self.emphasis = self.lambda_ * d * self.interest + (1 - self.lambda_) * self.f
        self.C = -(Phi.T * self.emphasis) @ (I - self.P_lambda) @ Phi
        self.b = (Phi.T * self.emphasis) @ self.r_lambda

        # The rows of B are a basis of W, and G is their Gram matrix.
        self.B = B = row_basis(Phi[self.emphasis > 0])
        self.G, self.C_W = B @ B.T, B @ self.C @ B.T
        self.S_W = -(self.C_W + self.C_W.T) / 2
        self.full_rank = len(B) == Phi.shape[1]
        self.definiteness = sign(-(self.C + self.C.T))
        zero_off_span = len(row_basis(np.vstack([B, self.C]))) == len(B)
        self.definite = self.definiteness == "definite"
        self.definite_on_span = zero_off_span and sign(self.S_W) == "definite"
        self.stable, self.stable_on_span = is_stable(self.C), is_stable(solve(self.G, self.C_W))
        self.solvable = len(row_basis(np.c_[self.C, self.b])) == len(row_basis(self.C))
        invertible = _flint(self.C_W).det() != 0
        self.theta = B.T @ solve(self.C_W, -B @ self.b) if invertible else self.shortest

    @cached_property
    def shortest(self) -> Array | None:
        """The solution that lies in the row space of C."""
        if not self.solvable:
            return None
        rows = row_basis(np.c_[self.C, -self.b])
        A = rows[:, :-1]
        return A.T @ solve(A @ A.T, rows[:, -1]) if len(A) else self.b * 0

    @cached_property
    def c(self) -> tuple[fmpq, fmpq]:
        """From below and from above, as are the next."""
        return bracket(lambda c: sign(self.S_W - self.G * c) == "definite")

    @cached_property
    def no_reflection_squared(self) -> tuple[fmpq, fmpq]:
        """A point with xᵀ(Cx + b) = 0 bounds it from below, and a multiplier from above."""
        b = self.B @ self.b

        def at(depth: float) -> tuple[fmpq, fmpq]:
            kappa = self.c[0] * (1 - exact(2.0**-depth))
            u = solve(self.S_W - self.G * kappa, b)
            return (b @ u / (u @ self.S_W @ u)) ** 2 * (u @ self.G @ u), b @ u / (4 * kappa)

        low, high = 0.9, 80.0
        for _ in range(40):
            left, right = low + 0.48 * (high - low), low + 0.52 * (high - low)
            low, high = (low, right) if at(left)[1] <= at(right)[1] else (left, high)
        return at(low)

    def limit_point(self, radius: fmpq) -> Array:
        """For a C that is definite on W, to about 25 digits."""
        if self.theta @ self.theta <= radius**2:
            return self.theta

        def x(mu: fmpq) -> Array:
            return solve(identity(len(self.b)) * mu - self.C, self.b)

        return x(bracket(lambda mu: (point := x(mu)) @ point > radius**2)[0])

    @cached_property
    def steps(self) -> list[tuple[int, int, fmpq, fmpq, fmpq]]:
        """Each possible step's two states, its chance, its ratio and its reward."""
        chances, ratios = self.behavior[:, :, None] * self.p, self.target / self.behavior
        possible = np.argwhere(chances > 0)
        return [(s, t, chances[s, a, t], ratios[s, a], self.R[s, a, t]) for s, a, t in possible]

    def contracts(self, decay: Array, states: Array) -> bool:
        """Whether a trace that decays so has finite variance on these states."""
        W = identity(len(decay)) * 0
        for s, t, chance, ratio, _ in self.steps:
            W[s, t] += chance * (ratio * decay[t]) ** 2 * int(states[s] and states[t])
        system = identity(len(W)) - W
        return _flint(system).det() != 0 and min(solve(system, exact([1] * len(W)))) > 0

    @cached_property
    def F_is_bounded(self) -> bool:
        """From the greatest product of gains along each cycle, by Floyd and Warshall."""
        best = identity(len(self.f)) * 0
        for s, t, _, ratio, _ in self.steps:
            best[s, t] = max(best[s, t], ratio * self.beta[t] * int(self.f[s] > 0))
        for k in range(len(best)):
            best = np.maximum(best, np.outer(best[:, k], best[k]))
        loops = zip(best.diagonal(), self.interest, strict=True)
        return not any(gain > 1 or (gain == 1 and interest > 0) for gain, interest in loops)

    def _carrier(self, t: int, ratio: fmpq) -> Array:
        """The A with z′ = Az."""
        n, phi = len(self.b), self.Phi[t]
        A = identity(n + 2)
        A[:n, :n] *= ratio * self.gamma[t] * self.lambda_[t]
        A[n, n:] = ratio * self.beta[t], self.interest[t]
        A[:n, n], A[:n, n + 1] = phi * (1 - self.lambda_[t]) * A[n, n], phi * self.interest[t]
        return A

    def _fixed_point(self, carry: Callable[[Array], Array], added: Array, total: int) -> Array:
        """The X_t = Σ chance·carry(A)·X_s + added_t whose entries for the constant sum to total."""
        N, size = added.shape[:2]
        system = identity(N * size).reshape(N, size, N, size)
        for s, t, chance, ratio, _ in self.steps:
            system[t, :, s] -= carry(self._carrier(t, ratio)) * chance
        system[0, -1, :, -1] += 1
        added = added.copy()
        added[0, -1] += total
        flat = solve(system.reshape(N * size, -1), added.reshape(N * size, -1))
        return flat.reshape(added.shape)

    @cached_property
    def Z(self) -> Array:
        """E[zzᵀ; s], if it is finite."""
        N, size = len(self.f), len(self.b) + 2
        nothing = exact(np.zeros((N, size * size), dtype=int))
        return self._fixed_point(lambda A: np.kron(A, A), nothing, 1).reshape(N, size, size)

    @cached_property
    def V(self) -> Array:
        """The sum of the autocovariances of the update at θ*."""
        n, fit = len(self.b), self.Phi @ self.theta
        updates = [
            ratio * (r + self.gamma[t] * fit[t] - fit[s]) for s, t, _, ratio, r in self.steps
        ]
        V, following = identity(n) * 0, self.Z[:, :, :n] * 0
        for (s, t, chance, ratio, _), update in zip(self.steps, updates, strict=True):
            V += self.Z[s, :n, :n] * (chance * update**2)
            following[t] += self._carrier(t, ratio) @ self.Z[s, :, :n] * (chance * update)
        later = self._fixed_point(lambda A: A, following, 0)
        X = sum(
            later[s, :n] * (w * u) for (s, _, w, _, _), u in zip(self.steps, updates, strict=True)
        )
        return V + X + X.T
