"""Evidence that a radius is too small. A threshold is only an upper bound, and so gives none."""

from typing import Any

import numpy as np
from flint import fmpq
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats, Sign
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.rationals.fractions import Fractions, objects
from etdtheory.answer import NO, YES
from etdtheory.theory.dynamics.geometry import length, rounded
from etdtheory.theory.solution import symmetric_part
from etdtheory.theory.solved import SolvedModel


def is_below_lemma(analysis: SolvedModel, radius: float) -> bool:
    """True proves that the radius is at most |b|/c, as S − (|b|/r)·I is then not definite."""
    model, solution = analysis.model, analysis.solution
    assert solution is not None
    b = model.b.enclosure()
    least = linalg.norm(np.maximum(abs(b.mid) - b.rad, 0)) / radius * (1 - 1e-12)
    shift = model.arithmetic.constant(least * np.eye(len(b.mid)))
    return model.arithmetic.definiteness(symmetric_part(solution.C_on_span) - shift).definite is NO


def sign_against_lemma(analysis: SolvedModel, radius: fmpq) -> Sign:
    """Of r²S² − |b|²I: definite if the radius exceeds |b|/c, and semidefinite if it equals it.

    Its entries are fractions, so exact arithmetic always decides. It is the slower test.
    """
    model, solution = analysis.model, analysis.solution
    assert solution is not None
    if is_below_lemma(analysis, float(radius)):
        return "neither"
    if model.arithmetic.rounds:
        return "undecided"
    S: Any = symmetric_part(solution.C_on_span)
    S = S * Fractions.of(objects([radius], ()))
    square = model.identity(S.shape[0]) * (model.b @ model.b)
    return model.arithmetic.definiteness(S @ S - square).sign


def outward_point(analysis: SolvedModel, radius: float) -> Floats | None:
    """A point of the sphere where the field is proven to point outward, if one is found.

    Where §5.1 applies, the point is sought in W.
    """
    solution, b = analysis.solution, analysis.model.b.enclosure()
    assert solution is not None
    C = (solution.C_on_span if solution.definite_on_span is YES else analysis.model.C).enclosure()
    if not (C.is_finite() and b.is_finite()):
        return None
    eigenvalues, axes = linalg.eigh(symmetric_part(C).floats())
    u = Ball.of(axes @ worst_direction(eigenvalues, axes.T @ b.mid / radius))
    u = u / length(u)
    speed = u @ (C @ u * rounded(radius) + b)
    return u.mid * radius if speed.mid > speed.rad else None


def worst_direction(eigenvalues: Floats, b: Floats) -> Floats:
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
