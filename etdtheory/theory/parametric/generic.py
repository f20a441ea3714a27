"""The assumptions, the arrays and the signs of a family, for generic values of its symbols."""

from dataclasses import replace
from typing import Any

from etdtheory.algebra.arithmetic import Definiteness, Mask
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algebra.symbols.factored import factored
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.theory import assumptions
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.assumptions import Finding
from etdtheory.theory.existence import compute_arrays
from etdtheory.theory.model import Model
from etdtheory.theory.parametric.crossings import Crossings
from etdtheory.theory.parametric.symbolic_limits import foresee
from etdtheory.theory.solution import Solution, solve, symmetric_part


def generic_analysis(crossings: Crossings) -> Analysis:
    """An `Analysis` with no c and no radii, whose arrays hold rational functions."""
    model = crossings.family.model
    found, emphasized, Z = assumptions.decide(model, _features)
    full_rank = found.features.answer
    fits = crossings.tabular and full_rank is YES
    foresee(crossings.family, determinant=Z is not None and not fits)
    exists, _ = compute_arrays(model, found)

    solution = None
    if Z is not None:
        solution = _exact_fit(model) if fits else solve(model, Z, emphasized)
        if crossings.emphatic and solution.definite_on_span is UNDECIDED:
            # Where C itself leaves its sign open, Theorem 2.1 and §5.1 give it.
            sign = Definiteness("definite" if full_rank is YES else "semidefinite")
            solution = replace(
                solution,
                definite_on_span=YES,
                definiteness=sign,
                stable=full_rank,
                stable_on_span=YES,
            )
        if solution.stable_on_span is NO:
            found = assumptions.for_unstable(found, model.algorithm)
    return Analysis(model, found, emphasized, exists, Z, solution)


def _features(model: Model, emphasized: Mask) -> tuple[Finding, Any]:
    if not model.problem.features.values.symbolic:
        # Only there is a rank that is an accident of rounding noticed.
        finding, _ = assumptions.features(replace(model, arithmetic=Exact()), emphasized)
        if finding.answer is UNDECIDED:
            return finding, None
    finding, basis = assumptions.features(model, emphasized)
    Z: Any = basis
    if finding.witness:
        exact = [str(entry) for entry in factored(Z[:, 0])]
        theta = Z[:, 0].at({name: each.value for name, each in model.problem.parameters.items()})
        finding = replace(finding, witness=finding.witness | {"theta": theta, "exact": exact})
    return finding, Z


def _exact_fit(model: Model) -> Solution:
    """With an independent feature for each state, Φθ* = v, which is far cheaper to solve."""
    arithmetic, states = model.arithmetic, slice(model.problem.end)
    theta = arithmetic.solve(model.Phi[states], model.v[states])
    sign = arithmetic.definiteness(symmetric_part(model.C))
    stable = YES if sign.definite is YES else arithmetic.stable(model.C)
    return Solution(
        model.C, YES, sign.definite, sign, stable, stable, theta, solvable=YES, unique=YES
    )
