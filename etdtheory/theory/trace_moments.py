"""Stationary moments of the traces, state by state. Beyond the paper.

E[X; s] stands for E[X·1{S = s}]. On arrival in s, F ← βρF + i, M = λi + (1 − λ)F and
e ← γλρe + Mφ, so each moment solves a linear system that involves only those before it.
"""

from typing import TYPE_CHECKING

from etdtheory.algebra.arithmetic import Array
from etdtheory.theory.model import Model

if TYPE_CHECKING:
    from etdtheory.theory.carry import Carry


def follow_on_squares(carry: "Carry") -> Array:
    """E[F²; s] on the carry's states, and 0 elsewhere. Its W₂ must contract."""
    model = carry.model
    i, inside = model.interest, model.arithmetic.constant(carry.states)
    return carry.second_moments.solve_transposed(inside * i * (model.f * 2 - i * model.d))


def eligibility_means(model: Model, Phi: Array) -> Array:
    """E[e; s] for these features, a row per state."""
    added = Phi * model.m[:, None]
    return model.bootstrap.solve_transposed(added)
