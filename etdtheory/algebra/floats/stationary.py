"""The stationary distribution in floating point, from the visits between returns to one state.

The error bound grows with the time that the chain takes to return, so that state should be heavy.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from etdtheory.algebra.arithmetic import Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.floats.guesses import Guesses
from etdtheory.algebra.floats.m_matrix import FloatMMatrix
from etdtheory.algebra.floats.weights import Weights
from etdtheory.algebra.rounding import quietly


@quietly
def stationary(P: Weights) -> Ball:
    """For a stochastic matrix with one closed class."""
    mass = np.ones(P.shape[0])
    for _ in range(6):
        mass += P.T.mid @ mass
    pin = int(mass.argmax())
    try:
        d = _from_visits(P, pin)
    except Undecided:
        heavier = _heaviest(P)
        if heavier == pin:
            raise
        return _from_visits(P, heavier)
    return d if d.mid[pin] > 1e-3 * d.mid.max() else _from_visits(P, int(d.mid.argmax()))


def _from_visits(P: Weights, pin: int) -> Ball:
    pinned = Ball.of(np.arange(P.shape[0]) == pin)
    excursions = FloatMMatrix(P * (1 - pinned.mid), leak=P @ pinned)
    visits = excursions.solve_transposed(pinned)
    return visits / visits.sum()


def _heaviest(P: Weights) -> int:
    """The state of the closed class that is visited most in the first 10¹² steps."""
    graph = sparse.csr_array(P.mid != 0)
    labels = csgraph.connected_components(graph, connection="strong")[1]
    rows, columns = (labels[ends] for ends in graph.nonzero())
    closed = ~np.isin(labels, rows[rows != columns])
    visits = Guesses(P.mid * (1 - 1e-12)).best(closed[:, None].astype(float), True, 1e-3)
    return int(np.argmax(closed if visits is None else closed * np.abs(visits[:, 0])))
