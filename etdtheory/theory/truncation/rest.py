"""Proofs that the truncated mean ODE has a rest point near a guess, and of its stability.

Each serves one K, or all the K of a stretch at once.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from etdtheory.algebra import certificates
from etdtheory.algebra.arithmetic import Floats, Undecided
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.rounding import SMALL, UNIT, above, quietly
from etdtheory.answer import UNDECIDED, YES, Answer
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.geometry import rounded
from etdtheory.theory.dynamics.sphere_point import is_stable, on_tangent
from etdtheory.theory.truncation.field import TruncatedField, errors_vanish, ignores_off_span
from etdtheory.theory.truncation.stretch import Stretch

_AT_SOLUTION = 1e-6
"""A guess within this share of the radius from θ* stands for it."""


class RestProof(NamedTuple):
    distance: float
    """From the guess to the rest point."""
    attracts: Answer
    is_whole: bool
    """Otherwise only the part of θ in W is shown to rest, and clipping may move the other part."""
    corners: list[Ball]
    """At each K the rest point, followed by its μ on the sphere, is a weighted mean of these."""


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
def enclose_rest(stretch: Stretch, x: Floats, mu: float, radius: float) -> RestProof | None:
    """Newton's method on a box around x, and around μ on the sphere. None if the proof fails.

    If the step lands within the box for every slope that the box has, then it holds a root.
    """
    field, n, r = stretch.field, len(x), rounded(radius)
    if not mu and (proof := _at_solution(field, x, radius)):
        return proof
    guess = np.append(x, [mu] if mu else [])
    residuals, box = [each - Ball.of(x) * mu for each in stretch.updates(x)], np.zeros(len(guess))
    with suppress(Undecided, np.linalg.LinAlgError):
        off = _off_span(field)
        slopes = stretch.slopes(Ball.of(x))
        for _ in range(8):
            around = Ball(guess, box)
            if box.any() and not field.on_trace:
                slopes = stretch.slopes(around[:n])
            rate = _rate(slopes[-1]) + mu
            if mu:
                # Lengths are in radii, and rates are at most about 1.
                on_sphere = [(A / rate, around[:n] / r, around[n] / rate) for A in slopes]
                excess = (-((Ball.of(x) / r) @ (Ball.of(x) / r)) + 1) / 2
                scaled = _solved(
                    [_bordered(*each) for each in on_sphere],
                    [_joined(each / r / rate, excess) for each in residuals],
                )
                steps = [_joined(each[:n] * r, each[n] * rate) for each in scaled]
            elif not (box.any() and field.on_trace):  # An affine field has one step for all boxes.
                # The field is flat along W^⊥. A pull there picks the root with x's own part in it.
                jacobians = [A - off * rate for A in slopes]
                steps = _solved(jacobians, residuals)
            step = np.max([each.magnitude() for each in steps], axis=0)
            if (step < box).all():
                break
            box = 1.5 * np.maximum(step, box) + SMALL
        else:
            return None
        distance = _length_above(Ball.of(step[:n]))
        corners = [Ball.of(guess) - each for each in steps]
        if mu and step[n] < mu:
            attracts = _all_stable([on_tangent(*each) for each in on_sphere])
            return RestProof(distance, attracts, True, corners)
        if not mu and all(_is_inside(each, r) for each in corners):
            return RestProof(distance, _all_stable(jacobians), _stays_in_span(field), corners)
    return None


def rests_at_solution(analysis: Analysis) -> bool:
    """Whether θ* is a stable rest point of a truncated increment at every K, as all are 0 there.

    Near θ* only ever rarer increments are cut, so by dominated convergence the Jacobian is C. No
    box would show that under a heavy tail, where it leaves much of the mean in doubt.
    """
    return analysis.answers.stable_on_span is YES and errors_vanish(analysis)


def _at_solution(field: TruncatedField, x: Floats, radius: float) -> RestProof | None:
    if field.on_trace or not rests_at_solution(field.analysis):
        return None
    solution = field.analysis.solution
    assert solution is not None and solution.theta is not None
    theta = solution.theta.enclosure()
    distance = _length_above(theta - x)
    near = distance <= _AT_SOLUTION * radius and _is_inside(theta, rounded(radius))
    return RestProof(distance, YES, True, [theta]) if near else None


@quietly
def has_one_rest_at_most(stretch: Stretch, box: Ball, interior: bool) -> bool:
    """At one K, and a flat counts as one. With `interior`, those on the sphere are not counted."""
    field, (J,) = stretch.field, stretch.slopes(box)
    if signs(field, J)[1] is YES:
        return True
    with suppress(Undecided):
        certificates.solve(J - _off_span(field) * _rate(J), box)
        return interior
    return False


@quietly
def enclose_definite(stretch: Stretch, x: Floats, radius: float) -> float | None:
    """The distance from x to the rest point, on whichever side of the sphere the solution is.

    If xᵀC_K x ≤ −c|x|², then one rest point attracts the whole ball, and it is within
    |C_K x + b_K|/c of any x in the ball. None unless that is proven.
    """
    if stretch.field.on_trace and _is_inside(Ball.of(x), rounded(radius)):
        with suppress(Undecided):
            slopes = stretch.slopes(Ball.of(x))
            c = min(_least_decay(-(C + C.T) / 2) for C in slopes)
            return above(max(map(_length_above, stretch.updates(x))) / c, 1)
    return None


def _least_decay(S: Ball) -> float:
    """A rough bound will do, and a wide ball has no tight one."""
    c = float(np.linalg.eigvalsh(S.mid)[0]) / 2
    if not (c > 0 and certificates.is_positive_definite(S - c * np.eye(S.shape[0]))):
        raise Undecided("the matrix is not shown to be definite")
    return c


def _solved(matrices: list[Ball], vectors: list[Ball]) -> list[Ball]:
    """A⁻¹v for each of the vectors, and for every A that is a weighted mean of the matrices."""
    A = matrices[0]
    if len(matrices) > 1:
        if not all(each.is_finite() for each in matrices):
            raise Undecided("a bound has overflowed")
        # A box around the matrices themselves would hold singular ones much sooner.
        R = Ball.of(np.linalg.inv(A.mid + matrices[1].mid))
        first, last = (R @ each for each in matrices)
        middle = (first.mid + last.mid) / 2
        A = Ball(middle, np.maximum((first - middle).magnitude(), (last - middle).magnitude()))
        vectors = [R @ each for each in vectors]
    return [certificates.solve(A, each) for each in vectors]


def _all_stable(corners: list[Ball]) -> Answer:
    """For every weighted mean of them."""
    if len(corners) == 1:
        return is_stable(corners[0])
    middle = (corners[0].mid + corners[1].mid) / 2
    if not (np.isfinite(middle).all() and middle.any()):
        return UNDECIDED
    for X in _lyapunov_candidates(middle):
        if (found := certificates.stable_by(X, *corners)) is not UNDECIDED:
            return found
    return UNDECIDED


def _lyapunov_candidates(A: Floats) -> Iterator[Floats]:
    """The cheapest first. A diagonal one serves a feature for each state, whatever K is."""
    yield np.eye(len(A))
    with suppress(np.linalg.LinAlgError):
        left, right = (np.linalg.solve(each, -np.ones(len(A))) for each in (A.T, A))
        if (left > 0).all() and (right > 0).all():
            yield np.diag(left / right)
        # Near the edge of stability, lengths in a basis of eigenvectors serve the longest stretch.
        to_modes = np.linalg.inv(np.linalg.eig(A)[1])
        X = (to_modes.conj().T @ to_modes).real
        yield (X + X.T) / 2
    yield certificates.lyapunov_guess(A / np.abs(A).max())


def _is_inside(x: Ball, radius: Ball) -> bool:
    return bool(_length_above(x) * (1 + 4 * UNIT) < radius.mid - radius.rad)


def _length_above(x: Ball) -> float:
    """`math.hypot` errs by under one unit in the last place, and never overflows on the way."""
    return above(math.hypot(*x.magnitude().tolist()), 2) if x.is_finite() else math.inf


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
    shared = bool(fitted or field.rewards.is_zero() is YES)
    return field.on_trace and ignores_off_span(analysis) and shared


def _bordered(C: Ball, x: Ball, mu: Ball) -> Ball:
    """The Jacobian of (Cx − μx, (1 − xᵀx)/2) in x and μ."""
    A = C - mu * np.eye(C.shape[0])
    mid, rad = (
        np.block([[a, edge[:, None]], [edge, 0]]) for a, edge in ((A.mid, -x.mid), (A.rad, x.rad))
    )
    return Ball(mid, rad)


def _joined(vector: Ball, last: Ball) -> Ball:
    return Ball(np.append(vector.mid, last.mid), np.append(vector.rad, last.rad))
