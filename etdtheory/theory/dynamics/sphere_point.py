"""One equilibrium on the unit sphere: polished from a guess, proven to exist, and classified.

It is a root z = (x, μ) of F(z) = (Ax + p − μx, (1 − xᵀx)/2) with μ > 0.
"""

from typing import Any

import numpy as np
from scipy import linalg

from etdtheory.algebra import certificates
from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import UNIT, Ball, above
from etdtheory.answer import NO, UNDECIDED, Answer
from etdtheory.theory.dynamics.equilibrium import Equilibrium


def polish(A: Ball, p: Ball, x: Floats, mu: float) -> Equilibrium | None:
    """None if Newton's method finds no equilibrium from here."""
    n, z = len(x), np.append(x, mu)
    for _ in range(40):
        if not (np.abs(z) < 1e6).all():
            return None
        x, mu = z[:n], float(z[n])
        residual = np.append(A.mid @ x + p.mid - mu * x, (1 - x @ x) / 2)
        if np.abs(residual).max() <= 4 * (n + 2) * UNIT:
            break
        z = z - np.linalg.lstsq(_jacobian(A, x, mu).mid, residual)[0]
    else:
        return None
    if mu <= 0:
        return None
    none, error = np.empty((0, n)), _distance_to_root(A, p, x, mu)
    if error is None or error >= mu:
        unstable = tangent_eigenvalues(A.mid, x, mu).real.max(initial=0) > 1e-4
        return Equilibrium(x, none, 0.0, True, mu, NO if unstable else UNDECIDED)
    around = Ball(z, np.full(n + 1, error))
    stable = is_stable(on_tangent(A, around[:n], around[n]))
    # The spare roundings cover the caller's scaling by the radius.
    bound = float(above(np.sqrt(n) * error + 4 * UNIT, 6))
    return Equilibrium(x, none, 0.0, True, mu, stable, bound)


def is_stable(A: Ball) -> Answer:
    """Proven: yes if every eigenvalue has a negative real part, and no if one has a positive."""
    if (verdict := certificates.stable(A)) is not UNDECIDED:
        return verdict
    return UNDECIDED if certificates.growth_rate(A) is None else NO


def tangent_eigenvalues(A: Floats, x: Floats, mu: float) -> Any:
    tangent = linalg.null_space(x[None])
    return np.linalg.eigvals(tangent.T @ A @ tangent) - mu


def on_tangent(A: Ball, x: Ball, mu: Ball) -> Ball:
    """A − μI on the tangent space, and −1 along x, where the reflection holds solutions."""
    identity, radial = np.eye(x.shape[0]), x[:, None] * x
    P = -radial + identity
    return P @ (A - mu * identity) @ P - radial


def _jacobian(A: Ball, x: Floats, mu: float) -> Ball:
    shifted = A - mu * np.eye(len(x))
    mid = np.block([[shifted.mid, -x[:, None]], [-x, 0]])
    return Ball(mid, np.pad(shifted.rad, (0, 1)))


def _distance_to_root(A: Ball, p: Ball, x: Floats, mu: float) -> float | None:
    """In the largest entry, proven: with R ≈ J⁻¹, z − RF(z) contracts a box around the guess."""
    n, J, point = len(x), _jacobian(A, x, mu), Ball.of(x)
    R = Ball.of(np.linalg.pinv(J.mid))
    step = R[:, :n] @ (A @ point + p - point * mu) + R[:, n] * (-(point @ point) + 1) / 2
    box = 2 * step.magnitude().max()
    # Within the box, the rows of J change by at most 2·box, and the last by n·box.
    change = np.abs(R.mid) @ np.append(np.full(n, 2.0), n) * box
    contraction = (R @ J - np.eye(n + 1)).magnitude().sum(axis=1) + change
    return float(box) if above(contraction.max(), 2 * n + 4) < 0.5 else None
