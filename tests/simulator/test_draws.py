import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from etdtheory.simulator.kernel.draws import PERTURBATIONS, REWARDS, TAIL, Gaussians, ziggurat

RARE = 1e-5


def drawn(steps, seed=0, purpose=PERTURBATIONS):
    return Gaussians(seed, purpose, range(16), 8, 8).at(0, steps)


def test_every_layer_of_the_ziggurat_has_the_same_area():
    widths, floors = ziggurat()
    areas = widths[:-1] * np.diff(floors)
    assert_allclose(areas, areas[0], rtol=1e-9)


def test_the_numbers_are_normal_in_the_body_and_in_the_tails():
    """Against SciPy's distribution function. Points kept above the density would show in the bins
    from 3 to 4, where the layers overhang most."""
    source = Gaussians(1, PERTURBATIONS, range(16), 8, 8)
    edges = np.linspace(-4.5, 4.5, 37)
    counts, tail = np.zeros(38), []
    for first in range(0, 500_000, 10_000):
        x = source.at(first, 10_000).ravel()
        counts += np.bincount((4 * x + 19).clip(0, 37).astype(int), minlength=38)
        tail += list(x[np.abs(x) > TAIL])
    expected = counts.sum() * np.diff(stats.norm.cdf(edges), prepend=0, append=1)
    assert stats.chisquare(counts, expected).pvalue > RARE
    assert stats.kstest(np.abs(tail), stats.truncnorm(TAIL, np.inf).cdf).pvalue > RARE
    assert stats.kstest(x, "norm").pvalue > RARE


@pytest.mark.parametrize("other", ["step", "run", "entry", "seed", "purpose"])
def test_neighbours_are_independent(other):
    x = drawn(4000)
    a, b = {
        "step": lambda: (x[::2], x[1::2]),
        "run": lambda: (x[:, ::2], x[:, 1::2]),
        "entry": lambda: (x[..., ::2], x[..., 1::2]),
        "seed": lambda: (x, drawn(4000, seed=1)),
        "purpose": lambda: (x, drawn(4000, purpose=REWARDS)),
    }[other]()
    a, b = ((16 * stats.norm.cdf(each.ravel())).astype(int) for each in (a, b))
    assert RARE < stats.chisquare(np.bincount(16 * a + b, minlength=256)).pvalue < 1 - RARE


def test_a_number_depends_on_its_position_alone():
    part = Gaussians(0, PERTURBATIONS, range(5, 9), 8, 16).at(70, 30)
    assert_array_equal(part[..., :8], drawn(100)[70:, 5:9])
    assert not part[..., 8:].any()
