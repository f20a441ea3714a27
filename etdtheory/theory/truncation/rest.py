"""Proofs that the truncated mean ODE has a rest point near a guess, and of its stability."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from etdtheory.algebra import certificates
from etdtheory.algebra.arithmetic import Floats, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.certificates import norm_above
from etdtheory.algebra.rounding import SMALL, quietly
from etdtheory.answer import UNDECIDED, YES, Answer
from etdtheory.theory import graphs
from etdtheory.theory.dynamics.boundary import length, rounded
from etdtheory.theory.dynamics.sphere_point import is_stable, on_tangent
from etdtheory.theory.truncation.field import TruncatedField


class RestProof(NamedTuple):
    distance: float
    """From the guess to the rest point."""
    attracts: Answer
    is_whole: bool
    """Otherwise only the part of θ in W is shown to rest, and clipping may move the other part."""


def signs(field: TruncatedField, C: Ball) -> tuple[Answer, Answer]:
    """Whether C_K is stable on W, and whether it is negative definite there."""
    with suppress(Undecided):
        off = _off_span(field)
        within = -off + np.eye(C.shape[0])
        A = (within @ C @ within if off.mid.any() else C) - off * _rate(C)
        definite = certificates.definiteness(-(A + A.T)).definite
        return YES if definite is YES else is_stable(A), definite
    return UNDECIDED, UNDECIDED


@quietly
def enclose_rest(
    field: TruncatedField, K: float, x: Floats, mu: float, radius: float
) -> RestProof | None:
    """Newton's method on a box around x, and around μ on the sphere. None if the proof fails.

    If the step lands within the box for every slope that the box has, then it holds a root.
    """
    n, guess, r = len(x), np.append(x, [mu] if mu else []), rounded(radius)
    residual, box = field.at(K, x) - Ball.of(x) * mu, np.zeros(len(guess))
    with suppress(Undecided):
        off = _off_span(field)
        A = field.slope(K, Ball.of(x))
        for _ in range(8):
            around = Ball(guess, box)
            if box.any() and not field.on_trace:
                A = field.slope(K, around[:n])
            if mu:
                # Lengths are in radii, and rates are at most about 1.
                rate = _rate(A) + mu
                on_sphere = A / rate, around[:n] / r, around[n] / rate
                excess = (-((Ball.of(x) / r) @ (Ball.of(x) / r)) + 1) / 2
                scaled = certificates.solve(
                    _bordered(*on_sphere), _joined(residual / r / rate, excess)
                )
                step = _joined(scaled[:n] * r, scaled[n] * rate).magnitude()
            elif not (box.any() and field.on_trace):  # An affine field has one step for all boxes.
                # The field is flat along W^⊥. A pull there picks the root with x's own part in it.
                J = A - off * _rate(A)
                step = certificates.solve(J, residual).magnitude()
            if (step < box).all():
                break
            box = 1.5 * np.maximum(step, box) + SMALL
        else:
            return None
        distance = norm_above(Ball.of(step[:n]))
        if mu and step[n] < mu:
            return RestProof(distance, is_stable(on_tangent(*on_sphere)), True)
        room = r - length(Ball(x, step[:n]))
        if not mu and room.mid > room.rad:
            return RestProof(distance, is_stable(J), _stays_in_span(field))
    return None


def _off_span(field: TruncatedField) -> Ball:
    """The projection on W^⊥."""
    assert field.analysis.off_span is not None
    Z = field.analysis.off_span.enclosure()
    return (
        Z @ certificates.solve(Z.T @ Z, Z.T) if Z.shape[1] else Ball.of(np.zeros((len(Z.mid),) * 2))
    )


def _rate(A: Ball) -> float:
    return float(np.abs(A.mid).max()) or 1.0


def _stays_in_span(field: TruncatedField) -> bool:
    """Whether the update vanishes wherever its part in W does."""
    analysis = field.analysis
    if not field.clips or not len(analysis.null_directions):
        return True
    # Then all the terms vanish at one point, whatever their weights.
    fitted = analysis.emphasized.sum() == len(analysis.span)
    within = graphs.bootstraps_within(analysis.weights, analysis.emphasized)
    return field.on_trace and within and bool(fitted or field.rewards.is_zero() is YES)


def _bordered(C: Ball, x: Ball, mu: Ball) -> Ball:
    """The Jacobian of (Cx − μx, (1 − xᵀx)/2) in x and μ."""
    A = C - mu * np.eye(C.shape[0])
    mid, rad = (
        np.block([[a, edge[:, None]], [edge, 0]]) for a, edge in ((A.mid, -x.mid), (A.rad, x.rad))
    )
    return Ball(mid, rad)


def _joined(vector: Ball, last: Ball) -> Ball:
    return Ball(np.append(vector.mid, last.mid), np.append(vector.rad, last.rad))
