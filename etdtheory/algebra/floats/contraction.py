"""Whether a matrix W ≥ 0 has spectral radius below 1, proven in floating point.

It has if some x > 0 has Wx < x, and it has not if some x ≥ 0 other than 0 has Wx ≥ x (Collatz
and Wielandt). A radius within rounding of 1 is left undecided.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.floats.guesses import Guesses
from etdtheory.algebra.floats.nonnegative import Nonnegative
from etdtheory.algebra.rounding import quietly
from etdtheory.answer import NO, UNDECIDED, YES, Answer

_CORE = 256


@quietly
def contracts(W: Nonnegative) -> Answer:
    size = W.shape[0]
    if size == 0:
        return YES
    answer = _by_powers(W)
    if answer is not UNDECIDED:
        return answer
    # The solution is positive if the radius is below 1, and its negative part grows if not.
    W = _within_classes(W)
    guess = Guesses(W.mid).best(np.ones((size, 1)), False, 0.1)
    if guess is not None:
        x = guess[:, 0]
        answer = _decide(W, x if x.min() > 0 else np.maximum(-x, 0))
    return _by_powers(W, rounds=12) if answer is UNDECIDED else answer


def _by_powers(W: Nonnegative, rounds: int = 4) -> Answer:
    x = np.ones(W.shape[0])
    for steps in range(1, rounds + 1):
        answer = _decide(W, x)
        if answer is not UNDECIDED:
            return answer
        for _ in range(2 * steps):
            x = W.mid @ x + x / 4  # The shift damps the swings of a periodic chain.
            x /= x.max()
    answer = _decide(W, x)
    if answer is UNDECIDED and len(x) > 4 * _CORE:
        # Growth is often confined to a few states, and no block has a larger radius than W.
        core = np.sort(np.argpartition(x, -_CORE)[-_CORE:])
        if contracts(W[core][:, core]) is NO:
            return NO
    return answer


def _decide(W: Nonnegative, x: Floats) -> Answer:
    for _ in range(4):
        if not x.any() or not np.isfinite(x).all():
            break
        change = W @ x - x
        if (change.mid < -change.rad).all():
            return YES
        grows = (change.mid >= change.rad) & np.isfinite(change.rad)
        if (grows | (x == 0)).all():
            return NO
        x = x * grows
    return UNDECIDED


def _within_classes(W: Nonnegative) -> Nonnegative:
    """Without the entries that lie on no cycle, which can make x huge but leave the radius."""
    if W.accuracy.floor:
        return W
    graph = sparse.csr_array(W.mid != 0)
    count, labels = csgraph.connected_components(graph, connection="strong")
    if count == 1:
        return W
    if not sparse.issparse(W.mid):
        return W.keeping(labels[:, None] == labels)
    rows, columns = W.mid.tocoo().coords
    return W.keeping(labels[rows] == labels[columns])
