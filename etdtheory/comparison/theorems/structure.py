"""Results on the structure of C, which need no runs."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Array
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.comparison.theorems.readings import Curve, Reading
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.errors import NoAnswer
from etdtheory.theory import graphs
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.solution import Solution, symmetric_part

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


def definite_exactly_with_rank(setup: Setup) -> Iterator[Reading]:
    analysis = setup.analysis
    found, rank = _solution(analysis).definiteness, analysis.assumptions.features.verdict
    curve = _spectrum(symmetric_part(analysis.model.C))
    if rank == "undecided":
        statement = "−C is positive definite exactly if Assumption 2.2 holds"
        yield Reading(statement, "identity", UNDECIDED, curve)
        return
    expected = "definite" if rank == "holds" else "semidefinite"
    statement = f"Assumption 2.2 {rank}, and −C is positive {expected}"
    truth = UNDECIDED if found.sign == "undecided" else Answer(found.sign == expected)
    witness = analysis.definiteness_witness if truth is NO else None
    yield Reading(statement, "identity", truth, curve, witness=witness)


def emphasized_block(setup: Setup) -> Iterator[Reading]:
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
        yield Reading("C = −Φ₁ᵀĜΦ₁", "enclosed identity", YES)
    else:
        yield Reading("C = −Φ₁ᵀĜΦ₁", "identity", equal)
    S = symmetric_part(-G)
    definite = model.arithmetic.definiteness(S).definite
    yield Reading("Ĝ is positive definite", "identity", definite, _spectrum(S))


def range_is_span(setup: Setup) -> Iterator[Reading]:
    solution = _solution(setup.analysis)
    # C maps into W by its form, so its range is W if it is invertible there.
    yield Reading("the range of C is W", "identity", solution.unique)
    curve = _spectrum(symmetric_part(setup.analysis.model.C))
    statement = "−C is positive definite on W, and 0 off it"
    yield Reading(statement, "identity", solution.definite_on_span, curve)
