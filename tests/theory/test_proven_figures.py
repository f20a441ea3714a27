"""A few cases of `casestudies.checks.proven_figures`, and that its checks can fail."""

from fractions import Fraction

import pytest

import etdtheory as etd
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
