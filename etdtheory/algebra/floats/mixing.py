"""The stationary distribution of a dense chain that soon forgets its start, with no factorisation.

If all rows of P have a part of mass δ in common, one step shrinks a difference of distributions by
the factor 1 − δ (Doeblin). docs/methods/floats.md derives the bound from that.
"""

import numpy as np

from etdtheory.algebra.ball import Ball
from etdtheory.algebra.floats.nonnegative import Nonnegative
from etdtheory.algebra.rounding import UNIT, above, highest, is_sparse, portion, quietly, roundoff

_ROUNDS, _STEPS = 8, 4
"""So many steps in all cost about as much as factoring a matrix of 200 rows."""


@quietly
def stationary_by_mixing(P: Nonnegative) -> Ball | None:
    """For a stochastic matrix. None if a solve would be quicker, or give a tighter bound."""
    if is_sparse(P.mid) or P.accuracy.floor:
        return None
    size, error = P.shape[0], P.accuracy.error
    common = float(P.mid.min(axis=0).sum()) * (1 - error)
    if not size * common >= 1:
        return None
    x = np.full(size, 1 / size)
    for _ in range(_ROUNDS):
        for _ in range(_STEPS):
            before, x = x, x @ P.mid
        if highest(np.abs(x - before) / x) <= (size + 4) * UNIT:
            break
    else:
        return None
    x /= x.sum()
    most = P.mid.max(axis=0)
    # The bound multiplies the residual by most/(δ·x), and that of a solve by about 2N.
    if not highest(most / x) <= 2 * size * common:
        return None
    residual = (P.T.times(x) - x).magnitude()
    surplus = abs((mass := x.sum()) - 1) + roundoff(size) * mass
    total = above((surplus + residual.sum() / common) * (1 + error), 2 * size + 8)
    return Ball(x, above(residual + portion(total, most), 1))
