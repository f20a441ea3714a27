"""Lemma 2.1: a solution is pushed back only where the field points out of the sphere."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.ball import Ball
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.comparison.theorems.hypotheses import unreflected_start
from etdtheory.comparison.theorems.readings import Curve, Reading
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.errors import NoAnswer


def no_reflection(setup: Setup) -> Iterator[Reading]:
    """The worst point of the whole sphere is found, as sampled starts would miss a small cap."""
    analysis, radius = setup.analysis, setup.limit.radius
    C, b, basis = analysis.C, analysis.b, analysis.span
    if not len(basis):
        raise NoAnswer("No emphasized state has features other than 0, so θ never moves.")
    confined = analysis.answers.definite_on_span & unreflected_start(setup).answer
    if confined is NO:
        basis = np.eye(len(b))
    eigenvalues, vectors = linalg.eigh(-basis @ (C + C.T) @ basis.T / 2)
    axes = vectors.T @ basis
    radii = radius / 2.0 ** np.arange(3, -1, -1)
    worst = np.array([_worst_direction(eigenvalues, axes @ b / each) @ axes for each in radii])
    speeds = ((radii[:, None] * worst @ C.T + b) * worst).sum(axis=1)

    # One point proves a no. A yes needs both that the worst point passes, and the theory's proof.
    x = Ball.of(radius * worst[-1])
    push = x @ (analysis.model.C.enclosure() @ x + analysis.model.b.enclosure())
    inward, threshold = UNDECIDED, analysis.radius.no_reflection
    if push.mid > push.rad:
        inward = NO
    elif confined is not NO and threshold is not None and radius > threshold:
        inward = YES
    yield Reading(
        "largest outward speed of the mean ODE on the sphere",
        "sign",
        inward,
        Curve.computed("radius", radii, speeds),
        bound=0.0,
        witness=x.mid if inward is NO else None,
    )


def _worst_direction(eigenvalues: Floats, b: Floats) -> Floats:
    """The unit u at which bᵀu − Σ eigenvalueᵢ·uᵢ² is largest. The eigenvalues rise.

    It has uᵢ = bᵢ / 2(eigenvalueᵢ − least + t) for one t ≥ 0. If even t = 0 leaves that short,
    the rest of its length goes along the first axis.
    """
    gaps, size = eigenvalues - eigenvalues[0], linalg.norm(b)
    u = np.zeros_like(b)
    if size:
        gaps, b, low, high = gaps / size, b / size, -300.0, 0.0
        for _ in range(60):  # Bisection on log t.
            middle = (low + high) / 2
            too_long = linalg.norm(b / (2 * (gaps + np.exp(middle)))) > 1
            low, high = (middle, high) if too_long else (low, middle)
        u = b / (2 * (gaps + np.exp(high)))
    u[0] = np.copysign(np.sqrt(np.maximum(1 - u[1:] @ u[1:], 0)), b[0])
    return u
