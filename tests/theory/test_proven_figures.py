"""A few cases of `casestudies.checks.proven_figures`, and that its checks can fail."""

from fractions import Fraction

import pytest

import etdtheory as etd
from casestudies.checks import eligibility_verdicts
from casestudies.checks import proven_figures as study
from casestudies.checks.exact_reference import Reference

CASES = [
    ("nearly dependent features", 1, {}),
    ("nearly dependent features", 3, {"algorithm": "td"}),
    ("γ from 0.9999 to 1 − 1e-20", 3, {}),
    ("dependent features", 4, {"beta": 0}),
    ("badly scaled", 3, {}),
    *((study.BOUNDARY, seed, study.ALGORITHMS[seed % 2]) for seed in range(8)),
]


@pytest.mark.parametrize(("kind", "seed", "options"), CASES)
def test_no_proven_figure_is_wrong(kind, seed, options):
    checks = list(study.checks(kind, seed, options))
    assert len(checks) > 20
    assert [figure for figure, right in checks if not right] == []


def test_the_checks_notice_a_change_in_the_eighth_digit():
    given = study.arrays_of("well conditioned", 3)
    found = etd.analyze(etd.Problem.from_arrays(**given), arithmetic="float")
    true = Reference(given | {"R": given["R"] * (1 + Fraction(1, 10**8))})
    for part in (study.arrays, study.thresholds, study.limit_sets):
        assert not all(right for _, right in part(found, true))
    assert ("V", False) in study.noise(found, true, {})


def test_no_verdict_on_the_eligibility_trace_is_wrong():
    found = {case for seed in range(16) for case in eligibility_verdicts.verdicts(seed)}
    assert not any(eligibility_verdicts.is_wrong(*answers) for _, *answers in found)
    questions = "bounded", "finite variance"
    assert {(question, x, x) for question in questions for x in (True, False)} <= found


@pytest.mark.parametrize(("phi", "tame"), [("-4/5", True), ("-2/5", False)])
def test_the_reference_sees_terms_cancel(phi, tame):
    """Under TD(1), e = 1 in the first state, which has γ = 0, and e′ = 1.8e + φ in the second.

    There e stays at 1 for φ = −0.8, and grows for any other φ.
    """
    given = {
        "P": [[[1, 0], [0, 1]]] * 2,
        "R": [[[0, 0]] * 2] * 2,
        "target": [[0, 1]] * 2,
        "behavior": [[0.5, 0.5]] * 2,
        "features": [[1], [Fraction(phi)]],
        "gamma": [0, Fraction(9, 10)],
        "lambda_": 1,
    }
    true = eligibility_verdicts.TraceReference(given, "td")
    assert (true.finite_variance, not true.grows_on_a_cycle) == (tame, tame)
