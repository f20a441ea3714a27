"""The claims of an exact analysis, and the evidence for each, as `checker.py` reads them."""

import math
from typing import Any

import numpy as np

from etdtheory.algebra.makers import shortest_decimal
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algebra.rationals.fractions import Fractions, objects
from etdtheory.algebra.rationals.witnesses import dominant_basis, fading_vector, lasting_vector
from etdtheory.answer import YES
from etdtheory.errors import NoAnswer
from etdtheory.theory.model import Model
from etdtheory.theory.solution import Solution, symmetric_part
from etdtheory.theory.solved import SolvedModel

Data = dict[str, Any]
_ABOUT_C = "features rank definiteness definite_on_span solution theta c radius"
_EXACT = Exact()


def claims_and_evidence(solved: SolvedModel) -> tuple[Data, Data]:
    """A claim is None where what it is about does not exist."""
    found, model, solution = solved.assumptions, solved.model, solved.solution
    claims: Data = {
        "termination": found.termination.verdict,
        "irreducibility": found.irreducibility.verdict,
        "coverage": found.coverage.verdict,
        **dict.fromkeys(_ABOUT_C.split()),
    }
    evidence = _termination(model)
    if not found.C_exists:
        return claims, evidence
    if solution is None or solved.off_span is None:
        why = filter(None, (found.features.reason, found.features.repair, *solved.undecided))
        raise NoAnswer(" ".join(["There is no certificate of what is undecided.", *why]))

    exact: Any = model
    Z: Any = solved.off_span
    emphasized = exact.Phi[np.flatnonzero(solved.emphasized)]
    claims |= {
        "features": found.features.verdict,
        "rank": Z.shape[0] - Z.shape[1],
        "definiteness": solved.definiteness,
        "definite_on_span": solution.definite_on_span is YES,
    }
    evidence["d"] = texts(model.d)
    if model.weights.window is None:
        evidence["f"] = texts(model.f)
        if model.problem.end is not None:  # TD's interest in `end` changes nothing but this entry.
            evidence["f"][-1] = "0"
    one_step = _EXACT.hstack([model.change(model.Phi), model.r_w[:, None]])
    evidence["X"] = texts(model.bootstrap.solve(one_step))
    evidence["span"] = _semidefinite(emphasized.T @ emphasized, Z)
    for more_claims, more_evidence in (
        ({}, _sign(model, solution, Z)),
        _solution(model, solution, Z),
        _radius(solved, Z) if claims["definite_on_span"] and claims["rank"] else ({}, {}),
    ):
        claims |= more_claims
        evidence |= more_evidence
    return claims, evidence


def texts(array: Any) -> Any:
    """Nested lists of fractions in text. FLINT writes them, however long they are."""
    return objects(map(str, array.entries().flat), array.shape).tolist()


def _termination(model: Model) -> Data:
    decays: Data = {
        "P G": model.P * model.gamma,
        "P_c G L": model.weighted("c") * (model.gamma * model.lambda_),
    }
    if model.weights.window is None:
        decays["P_u beta"] = model.weighted("u") * model.beta
    fading = []
    for name, W in decays.items():
        if (x := fading_vector(W)) is None:
            return {"lasting": {name: texts(lasting_vector(W))}}
        fading.append(texts(x))
    return {"fading": fading}


def _complement(Z: Fractions) -> Fractions:
    """A basis of what is orthogonal to Z's columns. Each vector has a place of its own."""
    return _EXACT.kernel_of(Z.T) if Z.shape[1] else _EXACT.constant(np.eye(Z.shape[0], dtype=int))


def _semidefinite(A: Any, null: Fractions) -> Data:
    """Evidence that A is positive semidefinite, and that these columns span its null space."""
    rest = _complement(null)
    positive = dominant_basis(A, rest) if rest.shape[1] else rest
    return {"null": texts(null.T), "positive": texts(positive.T)}


def _sign(model: Model, solution: Solution, Z: Fractions) -> Data:
    if solution.definiteness.sign == "neither":
        return {"ascent": texts(solution.definiteness.witness)}
    S = symmetric_part(model.C)
    return {
        "sign": _semidefinite(S, Z if solution.definite_on_span is YES else _EXACT.kernel_of(S))
    }


def _solution(model: Model, solution: Solution, Z: Fractions) -> tuple[Data, Data]:
    C: Any = model.C
    if solution.theta is None:
        left = _EXACT.kernel_of(C.T)
        y = left[:, np.flatnonzero((left.T @ model.b).numerators)[0]]
        return {"solution": "none"}, {"obstacle": texts(y)}
    unique = solution.unique is YES
    claims = {"solution": "unique" if unique else "shortest", "theta": texts(solution.theta)}
    if solution.definite_on_span is YES:
        return claims, {}
    if unique:
        return claims, {"kernel": _semidefinite(C.T @ C + Z @ Z.T, Z[:, :0])}
    return claims, {"kernel": _semidefinite(C.T @ C, _EXACT.kernel_of(C))}


def _radius(solved: SolvedModel, Z: Fractions) -> tuple[Data, Data]:
    """The c and |b|/c that the analysis reports, as the decimals that its JSON prints."""
    model, radius = solved.model, solved.radius.lemma
    if not solved.c or radius is None:
        raise NoAnswer("There is no certificate of a c or a radius beyond the range of floats.")
    S: Any = symmetric_part(model.C)
    b: Any = model.b
    n, basis = S.shape[0], _complement(Z)
    if basis.shape[1] == 1:  # On a line, c itself is a fraction.
        c = S[np.diag_indices(n)].sum().entries().item()
    else:
        c = shortest_decimal(solved.c)
        shift = model.identity(n) * Fractions.of(objects([c], ()))
        basis = dominant_basis(S - shift, basis)
    square = (b @ b).entries().item()
    # The decimal of c may be below its float.
    while (shortest_decimal(radius) * c) ** 2 < square:
        radius = math.nextafter(radius, math.inf)
    return {"c": str(c), "radius": str(shortest_decimal(radius))}, {"floor": texts(basis.T)}
