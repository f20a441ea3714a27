"""The assumptions, the arrays and the signs of a family, for generic values of its symbols."""

from collections.abc import Mapping
from dataclasses import replace

from flint import fmpq

from etdtheory.algebra.arithmetic import Definiteness
from etdtheory.algebra.symbols.factored import factored
from etdtheory.algebra.symbols.symbolic import Polynomials, polynomials
from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.theory import assumptions
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.arrays import compute_arrays
from etdtheory.theory.assumptions import Finding
from etdtheory.theory.model import Model
from etdtheory.theory.parametric.crossings import Crossings
from etdtheory.theory.parametric.symbolic_limits import foresee
from etdtheory.theory.solution import Solution, solve, symmetric_part


def generic_analysis(crossings: Crossings) -> Analysis:
    """An `Analysis` with no c and no radii, whose arrays hold rational functions."""
    family, model = crossings.family, crossings.family.model
    ends = assumptions.termination(model)
    if ends.answer is UNDECIDED and assumptions.termination(family.exact_model()).answer is YES:
        ends = Finding(YES)  # It holds under the `fading_conditions`, which the result lists.
    found, emphasized, Z = assumptions.decide(model, ends)
    if found.features.answer is NO and Z is not None:
        features = _with_formulas(found.features, polynomials(Z[:, 0]), family.values)
        found = replace(found, features=features)
    full_rank = found.features.answer
    fits = crossings.tabular and full_rank is YES
    foresee(crossings.family, determinant=Z is not None and not fits)
    exists, _ = compute_arrays(model, found)

    solution = None
    if Z is not None:
        solution = _exact_fit(model) if fits else solve(model, Z, emphasized)
        if crossings.by_theorem and solution.definite_on_span is UNDECIDED:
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


def _with_formulas(finding: Finding, witness: Polynomials, values: Mapping[str, fmpq]) -> Finding:
    exact = [str(entry) for entry in factored(witness)]
    more = {"theta": witness.at(values), "exact": exact}
    return replace(finding, witness=(finding.witness or {}) | more)


def _exact_fit(model: Model) -> Solution:
    """With an independent feature for each state, Φθ* = v, which is far cheaper to solve."""
    arithmetic, states = model.arithmetic, slice(model.problem.end)
    theta = arithmetic.solve(model.Phi[states], model.v[states])
    sign = arithmetic.definiteness(S := symmetric_part(model.C))
    stable = YES if sign.definite is YES else arithmetic.stable(model.C)
    return Solution(
        model.C, S, YES, sign.definite, sign, stable, stable, theta, solvable=YES, unique=YES
    )
