"""Problems with parameters, for the tests of closed forms and scans."""

import numpy as np

import etdtheory as etd
from tests.random_problems import random_arrays

UNIT = {"value": "1/2", "min": 0, "max": 1}
PLACES = ("P", "R", "target", "behavior", "features", "gamma", "lambda_", "interest")


def parametric(seed, places, states=4, features=2, sparse=False, share="t{}"):
    """A random problem in which parameter t0, t1, … blends a key with that of another problem."""
    arrays, other = (random_arrays(seed + k, states, 2, features, 1, sparse) for k in (0, 1000))
    for k, key in enumerate(places):
        blend = np.frompyfunc("(1 - {2})*({0}) + {2}*({1})".format, 3, 1)
        arrays[key] = blend(arrays[key], other[key], share.format(k))
    return etd.Problem.from_arrays(**arrays, parameters={f"t{k}": UNIT for k in range(len(places))})


def two_state(range_=UNIT, name="t", **keys):
    """Sutton, Mahmood and White's θ → 2θ problem, with keys that depend on a parameter.

    With γ = 9/10, features (1, x) and d = (1/2, 1/2), TD(0) has C = (0.9x − 1 − 0.1x²)/2.
    """
    return etd.load("two-state").replace(parameters={name: range_}, **keys)
