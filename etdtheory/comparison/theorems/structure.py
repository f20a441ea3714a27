"""Results on C and on the mean ODE, which need no runs."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Array
from etdtheory.algebra.ball import Ball
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.comparison.theorems.hypotheses import unreflected_start
from etdtheory.comparison.theorems.measurements import Curve, Measurement
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.errors import NoAnswer
from etdtheory.theory import graphs
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.solution import Solution, symmetric_part
from etdtheory.theory.thresholds.too_small import worst_direction

_TIGHT = 1e-6
"""With wider rounding errors than this share of C, two sides that differ could pass as equal."""


def _solution(analysis: Analysis) -> Solution:
    analysis.require_dynamics()
    if analysis.solution is None:
        raise NoAnswer(analysis.assumptions.features.reason or " ".join(analysis.undecided))
    return analysis.solution


def _spectrum(S: Array) -> Curve:
    eigenvalues = linalg.eigvalsh(S.floats())
    over = "eigenvalues of the symmetric part, in rising order"
    return Curve.computed(over, 1 + np.arange(len(eigenvalues)), eigenvalues)


def definite_exactly_with_rank(setup: Setup) -> Iterator[Measurement]:
    analysis = setup.analysis
    found, rank = _solution(analysis).definiteness, analysis.assumptions.features.verdict
    curve = _spectrum(symmetric_part(analysis.model.C))
    if rank == "undecided":
        statement = "−C is positive definite exactly if Assumption 2.2 holds"
        yield Measurement(statement, "identity", UNDECIDED, curve)
        return
    expected = "definite" if rank == "holds" else "semidefinite"
    statement = f"Assumption 2.2 {rank}, and −C is positive {expected}"
    truth = UNDECIDED if found.sign == "undecided" else Answer(found.sign == expected)
    witness = analysis.definiteness_witness if truth is NO else None
    yield Measurement(statement, "identity", truth, curve, witness=witness)


def emphasized_block(setup: Setup) -> Iterator[Measurement]:
    analysis, model = setup.analysis, setup.analysis.model
    _solution(analysis)
    N, inside = setup.problem.n_states, np.flatnonzero(analysis.emphasized)
    P_lambda = analysis.array("P_lambda")
    G = ((model.identity(N) - P_lambda) * model.m[:, None])[inside][:, inside]
    Phi = model.Phi[inside]
    gap = model.C + Phi.T @ (G @ Phi)
    if (
        (equal := gap.is_zero()) is UNDECIDED
        and gap.enclosure().rad.max() <= _TIGHT * np.abs(model.C.floats()).max()
        and graphs.bootstraps_within(analysis.weights, analysis.emphasized)
    ):
        yield Measurement("C = −Φ₁ᵀĜΦ₁", "enclosed identity", YES)
    else:
        yield Measurement("C = −Φ₁ᵀĜΦ₁", "identity", equal)
    S = symmetric_part(-G)
    definite = model.arithmetic.definiteness(S).definite
    yield Measurement("Ĝ is positive definite", "identity", definite, _spectrum(S))


def range_is_span(setup: Setup) -> Iterator[Measurement]:
    solution = _solution(setup.analysis)
    # C maps into W by its form, so its range is W if it is invertible there.
    yield Measurement("the range of C is W", "identity", solution.unique)
    curve = _spectrum(symmetric_part(setup.analysis.model.C))
    statement = "−C is positive definite on W, and 0 off it"
    yield Measurement(statement, "identity", solution.definite_on_span, curve)


def no_reflection(setup: Setup) -> Iterator[Measurement]:
    """Lemma 2.1: a solution is pushed back only where the field points out of the sphere.

    The worst point of the whole sphere is found, as sampled starts would miss a small cap.
    """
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
    worst = np.array([worst_direction(eigenvalues, axes @ b / each) @ axes for each in radii])
    speeds = ((radii[:, None] * worst @ C.T + b) * worst).sum(axis=1)

    # One point proves a no. A yes needs both that the worst point passes, and the theory's proof.
    x = Ball.of(radius * worst[-1])
    push = x @ (analysis.model.C.enclosure() @ x + analysis.model.b.enclosure())
    inward, threshold = UNDECIDED, analysis.radius.no_reflection
    if push.mid > push.rad:
        inward = NO
    elif confined is not NO and threshold is not None and radius > threshold:
        inward = YES
    yield Measurement(
        "largest outward speed of the mean ODE on the sphere",
        "sign",
        inward,
        Curve.computed("radius", radii, speeds),
        bound=0.0,
        witness=x.mid if inward is NO else None,
    )
