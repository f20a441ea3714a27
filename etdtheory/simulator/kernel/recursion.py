"""The coefficients of the traces' recursion, for every kernel that moves them.

F′ = decay·F + i′,   M′ = λ′ i′ + (1 − λ′) F′,   e′ = fade·e + M′ φ′
"""

from typing import Any

from etdtheory.simulator.kernel.compiling import helper
from etdtheory.simulator.kernel.memory import Floats


@helper
def decays(rate: Any, u: float, c: float) -> tuple[float, float]:
    """The decay β′u and the fade λ′γ′c, on entering a state with these `RATES`."""
    return rate.beta * u, rate.lambda_ * rate.gamma * c


def emphasis(lambda_: Floats, interest: Floats, F: Floats) -> Floats:
    """M, for arrays, or in a kernel for single numbers."""
    return lambda_ * interest + (1 - lambda_) * F


compiled_emphasis = helper(emphasis)
