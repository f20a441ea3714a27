"""Cycle products against an enumeration of all cycles, and radii against closed forms."""

import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from flint import fmpq

from etdtheory.algebra import perron
from etdtheory.algebra.cycles import GainGraph


@pytest.mark.parametrize("seed", range(150))
def test_gains_within_rounding_of_a_level_graph(seed):
    # Every cycle's product is 1, until some gains are moved by far less than a float can show.
    rng, size = np.random.default_rng(seed), 6
    rows, columns = np.nonzero(rng.random((size, size)) < 0.35)
    kept = perron.on_cycles(rows, columns, size)
    rows, columns = rows[kept], columns[kept]
    level, marked = rng.integers(1, 9, size).tolist(), rng.random(size) < 0.3
    nudges = rng.choice([-1, 0, 1], len(rows), p=[0.55, 0.35, 0.1]).tolist()
    gains = {
        (a, b): Fraction(level[a], level[b]) * (1 + Fraction(nudge, 10**25))
        for a, b, nudge in zip(rows.tolist(), columns.tolist(), nudges, strict=True)
    }
    exact = np.array([fmpq(g.numerator, g.denominator) for g in gains.values()], dtype=object)
    logs = np.log([float(gain) for gain in gains.values()])
    found = GainGraph(size, rows, columns, logs, 1e-15, exact.__getitem__).growing_cycle(marked)

    def grows(nodes):
        product = math.prod(gains[pair] for pair in zip(nodes, np.roll(nodes, -1), strict=True))
        return product > 1 or (product == 1 and marked[nodes].any())

    assert (found is not None) == any(map(grows, nx.simple_cycles(nx.DiGraph(list(gains)))))
    if found is not None:
        assert (columns[found] == np.roll(rows[found], -1)).all()
        assert grows(rows[found])


@pytest.mark.parametrize(("size", "forward"), [(50, 0.5), (400, 0.9), (2500, 0.5), (2500, 0.7)])
def test_the_radius_of_a_walk_with_drift(size, forward):
    # A tridiagonal Toeplitz matrix. With drift, LAPACK's eigenvalues of it are far off.
    rows = np.repeat(np.arange(size), 2)[1:-1]
    columns = rows + np.tile([1, -1], size - 1)
    logs = np.log(np.where(columns > rows, forward, 1 - forward))
    expected = 2 * math.sqrt(forward * (1 - forward)) * math.cos(math.pi / (size + 1))
    assert math.exp(perron.Perron(rows, columns).log_radius(logs)) == pytest.approx(expected)
