"""What a gradient method is: steps of θ and of a second vector h, each a sum of six `Terms`.

h starts at 0, and has the stepsize ηα. Both steps use the old θ and h. With TD(λ)'s trace e,
z = ρe, and z° is the same trace with no ratios. Δ = φ − γ′φ′. The simulator knows what each term is
at one step, and the theory knows its mean, so a method states its formula once for both.
"""

from typing import NamedTuple


class Terms(NamedTuple):
    """How many times a step holds each term. They add and subtract as the terms do."""

    td: int = 0
    """δz."""
    correction: int = 0
    """γ′(1 − λ′)(zᵀh)φ′."""
    fit: int = 0
    """i(φᵀh)φ, where the interest i is 1 unless the algorithm uses the problem's."""
    off_policy: int = 0
    """(zᵀh)Δ."""
    on_policy: int = 0
    """(z°ᵀh)Δ."""
    h: int = 0
    """h itself, which only h's own step may hold."""

    def __add__(self, other: "Terms") -> "Terms":  # type: ignore[override]
        return Terms(*(x + y for x, y in zip(self, other, strict=True)))

    def __sub__(self, other: "Terms") -> "Terms":
        return Terms(*(x - y for x, y in zip(self, other, strict=True)))


TD, CORRECTION, FIT, OFF_POLICY, ON_POLICY, H = (Terms(**{name: 1}) for name in Terms._fields)


class Gradient(NamedTuple):
    """The step of θ over α, and the step of h over ηα."""

    theta: Terms
    h: Terms
    proximal: bool = False
    """Whether the steps are evaluated where one plain step leads. They may not hold `H` then."""

    @property
    def needs_plain_trace(self) -> bool:
        """Whether z° has to be kept."""
        return bool(self.theta.on_policy or self.h.on_policy)
