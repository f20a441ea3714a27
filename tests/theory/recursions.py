"""An algorithm's recursions as written, carried forward in the mean: an independent route.

z = (1, F's terms, e, Σg) moves by a matrix on each transition, and so E[zzᵀ; s] moves linearly.
"""

from types import SimpleNamespace

import numpy as np


def ratio(pi, mu):
    return pi / mu


def stationary_run(arrays, theta, u=ratio, c=ratio, w=ratio, window=None, steps=250, **rates):
    """The long-run moments at θ. `rates` may replace the arrays' beta, lambda_ and interest."""
    given = {"beta": arrays["gamma"], **arrays, **rates}
    N, n = given["features"].shape
    P, R, Phi = (given[key].astype(float) for key in ("P", "R", "features"))
    gamma, beta, lam, i = (
        np.broadcast_to(given[key], N).astype(float)
        for key in ("gamma", "beta", "lambda_", "interest")
    )
    beta = beta * (gamma > 0)  # A single β applies only where γ is above 0.
    terms = 1 if window is None else window + 1
    F, e, total = slice(1, 1 + terms), slice(1 + terms, -n), slice(-n, None)
    size = 1 + terms + 2 * n
    moves = np.zeros((*P.shape, size, size))
    gains = np.zeros((*P.shape, n))
    for s, a, t in np.ndindex(P.shape):
        chances, move = (given["target"][s, a], given["behavior"][s, a]), moves[s, a, t]
        move[0, 0], move[1, 0] = 1, i[t]
        move[F, F] = beta[t] * float(u(*chances)) * np.eye(terms, k=0 if window is None else -1)
        M = lam[t] * i[t] * move[0] + (1 - lam[t]) * move[F].sum(0)
        move[e] = np.outer(Phi[t], M)
        move[e, e] = gamma[t] * lam[t] * float(c(*chances)) * np.eye(n)
        gains[s, a, t] = float(w(*chances)) * (gamma[t] * Phi[t] - Phi[s])
        move[total, e] = (float(w(*chances)) * R[s, a, t] + gains[s, a, t] @ theta) * np.eye(n)
        move[total, total] = np.eye(n)
    chance = given["behavior"].astype(float)[:, :, None] * P

    Z = np.zeros((N, size, size))
    Z[0, 0, 0] = 1
    for _ in range(steps):
        before = Z.sum(0)
        Z = np.einsum("sat,satij->tij", chance, moves @ Z[:, None, None] @ moves.swapaxes(-1, -2))
    after = Z.sum(0)

    def spread(moments):
        return moments[total, total] - np.outer(moments[total, 0], moments[total, 0])

    gain = np.einsum("sat,satj->sj", chance, gains)
    C = Z[:, e, 0].T @ gain
    return SimpleNamespace(
        emphasis=lam * i * Z[:, 0, 0] + (1 - lam) * Z[:, F, 0].sum(1),
        C=C,
        update=(after - before)[total, 0],
        F_squared=after[F, F].sum(),
        V=spread(after) - spread(before),
        drift=np.einsum("sij,sj->i", Z[:, e, total], gain) - C @ after[total, 0],
    )
