"""The coefficients of the traces' recursion, for every kernel that moves them.

F′ = decay·F + i′,   M′ = λ′ i′ + (1 − λ′) F′,   e′ = fade·e + M′ φ′
"""

from typing import Any

import numpy as np

from etdtheory.algorithms import Weights
from etdtheory.simulator.kernel.compiling import helper
from etdtheory.simulator.kernel.memory import RATES, Floats, Records


def rates_of(weights: Weights) -> Records:
    """Each state's `RATES` under an algorithm."""
    rates = weights.problem.gamma, weights.decay, weights.lambda_, weights.interest
    return np.column_stack([numbers.floats for numbers in rates]).view(RATES)[:, 0]


@helper
def decays(rate: Any, u: float, c: float) -> tuple[float, float]:
    """The decay β′u and the fade λ′γ′c, on entering a state with these `RATES`."""
    return rate.beta * u, rate.lambda_ * rate.gamma * c


def emphasis(lambda_: Floats, interest: Floats, F: Floats) -> Floats:
    """M, for arrays, or in a kernel for single numbers."""
    return lambda_ * interest + (1 - lambda_) * F


compiled_emphasis = helper(emphasis)
