"""Whatever is done to a certificate, the checker passes it only if its claims are still true.

The truth is decided by the package and SymPy, with which the checker shares no code.
"""

import json
import re
from fractions import Fraction

import pytest
import sympy as sp

import etdtheory as etd
from etdtheory import checker
from tests.proofs.cases import CASES, certificate_of

WORDS = [
    ("holds", "fails"),
    ("definite", "semidefinite", "neither"),
    ("unique", "shortest", "none"),
]
WORDS += [("etd", "td", "vtrace", "tree-backup", "own"), ("used", "ignored")]


def passes(certificate):
    try:
        return bool(checker.prove(certificate))
    except Exception:
        return False


def altered(value):
    """Each copy in which one number or word is changed, or one entry is dropped or added."""
    if isinstance(value, dict):
        yield value | {"more": "1"}
        for key, item in value.items():
            yield {other: x for other, x in value.items() if other != key}
            yield from (value | {key: new} for new in altered(item))
    elif isinstance(value, list):
        yield [*value, *(value[-1:] or ["1"])]
        for k, item in enumerate(value):
            yield value[:k] + value[k + 1 :]
            yield from ([*value[:k], new, *value[k + 1 :]] for new in altered(item))
    elif isinstance(value, str) and re.fullmatch(r"-?[\d/]+", value):
        x = Fraction(value)
        yield from map(str, {x + 1, x + Fraction(1, 10**12), x * Fraction(9, 10), -x, 0} - {x})
        yield None
    elif isinstance(value, str):
        yield from (x for words in WORDS if value in words for x in (*words, None) if x != value)
    elif value is None:
        yield from ("1", "holds", ["0"])
    else:
        yield from (not value, value + 1, value - 1, None)


def analysis_of(certificate):
    problem = etd.Problem.from_keys(certificate["problem"])
    options = dict(certificate["algorithm"])
    name, interest = options.pop("name"), options.pop("interest") == "used"
    if name != "own":
        typed = "".join(f"{key}={value}, " for key, value in options.items())
        return etd.analyze(problem, f"{name}({typed}interest={str(interest).lower()})")

    def weight(rows):
        table = {(Fraction(pi), Fraction(mu)): Fraction(x) for pi, mu, x in rows}
        return lambda pi, mu: table[Fraction(pi), Fraction(mu)]

    weights = [weight(options.pop(x)) if x in options else None for x in "ucw"]
    return etd.analyze(problem, etd.Algorithm(name, *weights, interest=interest, **options))


def assert_true(claims, analysis):
    found = analysis.assumptions
    for name in ("termination", "irreducibility", "coverage"):
        assert claims.pop(name) == getattr(found, name).verdict
    if found.C_exists:
        C, b, theta = analysis.exact.C, analysis.exact.b, analysis.exact.theta
        Phi = sp.Matrix(analysis.problem.array("features").tolist()).applyfunc(sp.nsimplify)
        W = Phi[[s for s, m in enumerate(analysis.exact.emphasis) if m], :]
        assert claims.pop("features") == found.features.verdict
        assert claims.pop("rank") == len(analysis.span)
        assert claims.pop("definiteness") == analysis.definiteness
        assert claims.pop("definite_on_span") is analysis.definite_on_span
        unique = analysis.solution.unique is etd.Answer.YES
        kinds = {"none"} if theta is None else {"unique", "shortest"} if unique else {"shortest"}
        assert claims.pop("solution") in kinds
        if theta is not None:
            assert list(map(sp.Rational, claims.pop("theta"))) == list(theta)
        if analysis.c is not None:
            c, radius = sp.Rational(claims.pop("c")), sp.Rational(claims.pop("radius"))
            assert (W * (-(C + C.T) / 2 - c * sp.eye(C.rows)) * W.T).is_positive_semidefinite
            assert c > 0 and radius >= 0 and (radius * c) ** 2 >= b.dot(b)
    assert set(claims.values()) <= {None}


@pytest.mark.parametrize("name", CASES)
def test_no_altered_certificate_proves_a_false_claim(name):
    certificate = certificate_of(name)
    assert passes(certificate)
    analyses, confirmed, refused = {}, set(), 0
    for copy in (certificate, *altered(certificate)):
        if not passes(copy):
            refused += 1
            continue
        subject = json.dumps([copy["problem"], copy["algorithm"]])
        if subject not in analyses:
            try:
                analyses[subject] = analysis_of(copy)
            except etd.ProblemError as error:
                # The checker reads no θ₀, notes or name, and can do without any interest.
                assert re.search("theta0|notes|name|description|interest: got 0", str(error))
                continue
        # Many copies differ only in their evidence, and so claim the same of the same problem.
        if (claimed := (subject, json.dumps(copy["claims"]))) not in confirmed:
            assert_true(dict(copy["claims"]), analyses[subject])
            confirmed.add(claimed)
    assert refused > 100


@pytest.mark.parametrize("name", CASES)
def test_no_claim_is_dropped_added_or_left_empty(name):
    certificate = certificate_of(name)
    claims = certificate["claims"]
    changed = [{}, claims | {"converges": True}, dict.fromkeys(claims)]
    changed += [{k: x for k, x in claims.items() if k != key} for key in claims]
    changed += [claims | {key: x} for key in claims for x in ("", [], None) if claims[key] != x]
    assert [each for each in changed if passes(certificate | {"claims": each})] == []
