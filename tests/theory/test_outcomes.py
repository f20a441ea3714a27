import numpy as np
import pytest

import etdtheory as etd
from etdtheory.theory.outcomes import Outcomes


@pytest.mark.parametrize("seed", range(20))
def test_no_outcome_has_a_larger_update_than_the_quick_bound(seed):
    rng = np.random.default_rng(seed)
    P, (target, behavior) = rng.dirichlet(np.ones(3), (3, 2)), rng.dirichlet(np.ones(2), (2, 3))
    R, gamma = rng.normal(rng.normal(0, 5), 1, P.shape), rng.random(3)
    features, theta = rng.normal(size=(3, 2)), rng.normal(size=2) * 10.0 ** rng.integers(-2, 2)
    keys = {"target": target, "behavior": behavior, "features": features, "gamma": gamma}
    analysis = etd.analyze(etd.Problem.from_arrays(P, R, **keys), arithmetic="float")
    values = features @ theta
    updates = (target / behavior)[:, :, None] * (R + gamma * values - values[:, None, None])
    assert np.abs(updates).max() <= Outcomes(analysis).largest_update(theta) * (1 + 1e-12)
