"""Results that need no runs: the structure of C, and Lemma 2.1 on the mean ODE."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Array
from etdtheory.answer import UNDECIDED, YES, Answer
from etdtheory.comparison.theorems.bench import Bench
from etdtheory.comparison.theorems.measurement import Curve, Measurement, identity
from etdtheory.errors import NoAnswer
from etdtheory.theory import graphs
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.dynamics.ode import Ode
from etdtheory.theory.solution import Solution, symmetric_part

_STARTS = 24


def _solution(analysis: Analysis) -> Solution:
    analysis.require_dynamics()
    if analysis.solution is None:
        raise NoAnswer(analysis.assumptions.features.reason or " ".join(analysis.undecided))
    return analysis.solution


def _spectrum(S: Array) -> Curve:
    eigenvalues = linalg.eigvalsh(S.floats())
    over = "eigenvalues of the symmetric part, in rising order"
    return Curve.computed(over, 1 + np.arange(len(eigenvalues)), eigenvalues)


def definite_exactly_with_rank(bench: Bench) -> Iterator[Measurement]:
    analysis = bench.analysis
    sign, rank = _solution(analysis).definiteness.sign, analysis.assumptions.features
    expected = "definite" if rank.answer is YES else "semidefinite"
    statement = f"Assumption 2.2 {rank.verdict}, and −C is positive {expected}"
    truth = UNDECIDED if "undecided" in (sign, rank.verdict) else Answer(sign == expected)
    yield identity(statement, truth, _spectrum(symmetric_part(analysis.model.C)))


def emphasized_block(bench: Bench) -> Iterator[Measurement]:
    analysis, model = bench.analysis, bench.analysis.model
    _solution(analysis)
    N, inside = bench.problem.n_states, np.flatnonzero(analysis.emphasized)
    P_lambda = analysis.array("P_lambda")
    G = ((model.identity(N) - P_lambda) * model.m[:, None])[inside][:, inside]
    Phi = model.Phi[inside]
    equal = (model.C + Phi.T @ (G @ Phi)).is_zero()
    if equal is UNDECIDED and graphs.bootstraps_within(bench.problem, analysis.emphasized):
        reason = "equal within the proven rounding errors"
        yield Measurement("C = −Φ₁ᵀĜΦ₁", "supported", reason)
    else:
        yield identity("C = −Φ₁ᵀĜΦ₁", equal)
    S = symmetric_part(-G)
    truth = model.arithmetic.definiteness(S).definite
    yield identity("Ĝ is positive definite", truth, _spectrum(S))


def range_is_span(bench: Bench) -> Iterator[Measurement]:
    solution = _solution(bench.analysis)
    # C maps into W by its form, so its range is W if it is invertible there.
    yield identity("the range of C is W", solution.unique)
    curve = _spectrum(symmetric_part(bench.analysis.model.C))
    yield identity("−C is positive definite on W, and 0 off it", solution.definite_on_span, curve)


def no_reflection(bench: Bench) -> Iterator[Measurement]:
    """Solutions from the sphere, within W, for the given radius and some smaller ones."""
    analysis, radius = bench.analysis, bench.limit.radius
    C, b, span = analysis.C, analysis.b, analysis.span
    if not len(span):
        raise NoAnswer("No emphasized state has features other than 0, so θ never moves.")
    slowest = linalg.eigh(span @ (C + C.T) @ span.T)[1][:, -1]
    drawn = np.random.default_rng(bench.seed).normal(size=(_STARTS - 2, len(span)))
    directions = np.vstack([slowest, -slowest, drawn]) @ span
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    radii, shares = radius / 2.0 ** np.arange(3, -1, -1), []
    for each in radii:
        ode = Ode(C, b, each)
        paths = [ode.follow(each * direction, bench.limit.horizon) for direction in directions]
        shares.append(np.mean([path.first_reflection is not None for path in paths]))
    quantity = "share of ODE solutions from the sphere that meet the reflection"
    reason = f"{round(shares[-1] * _STARTS)} of {_STARTS} integrated solutions at radius {radius:g}"
    verdict = "not supported" if shares[-1] else "supported"
    yield Measurement(quantity, verdict, reason, Curve.computed("radius", radii, shares))  # type: ignore[arg-type]
