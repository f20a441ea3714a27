"""Published answers, and answers computed for this project in exact arithmetic by other code.

SMW is Sutton, Mahmood and White, arXiv 1503.04269. SB is Sutton and Barto, 2nd edition.
"""

from fractions import Fraction

import numpy as np
import pytest
from sympy import Matrix, Rational

import etdtheory as etd


def over(denominator, *numerators):
    return Matrix(numerators) / denominator


def analysis(name, **options):
    return etd.analyze(etd.load(name), **options)


def test_two_state():
    emphatic, td = analysis("two-state"), analysis("two-state", algorithm="td")
    assert emphatic.exact.emphasis == over(2, 1, 19)  # SMW
    assert over(5, 1) == td.exact.C  # SMW
    assert over(5, -17) == emphatic.exact.C  # computed
    assert (emphatic.definiteness, emphatic.stable) == ("definite", True)
    assert (td.definiteness, td.stable, td.c, td.radius.lemma) == ("neither", False, None, None)


@pytest.mark.parametrize(
    ("key", "critical", "below", "above"),
    [
        ("lambda_", Fraction(4, 9), "neither", "definite"),
        ("gamma", Fraction(5, 6), "definite", "neither"),
        ("beta", Fraction(1, 3), "neither", "definite"),
    ],
)
def test_two_state_changes_sign_exactly_at_the_computed_values(key, critical, below, above):
    problem, step = etd.load("two-state"), Fraction(1, 10**30)
    signs = [
        etd.analyze(problem, beta=value).definiteness
        if key == "beta"
        else etd.analyze(problem.replace(**{key: value}), "td").definiteness
        for value in (critical - step, critical, critical + step)
    ]
    assert signs == [below, "semidefinite", above]


def test_five_state():
    found = analysis("five-state")
    assert found.assumptions.hold
    assert found.exact.values == Matrix([4, 3, 2, 1, 1])  # SMW
    assert found.exact.stationary == over(31, 16, 8, 4, 2, 1)  # SMW, to two places
    # The rest are computed.
    assert found.exact.emphasis == over(31, 16, 24, 28, 30, 1)
    assert found.exact.theta == over(2049, 4655, 3 * 620, 3 * 83)
    assert found.c == pytest.approx(0.441113, abs=1e-6)
    assert found.radius.lemma == pytest.approx(7.04659035, abs=1e-8)
    assert found.radius.recommended == 10


def test_five_state_under_td_is_stable_and_exactly_semidefinite():  # computed
    td = analysis("five-state", algorithm="td")
    assert td.exact.theta == over(29, 63, -12, 37)
    assert (td.definiteness, td.stable) == ("semidefinite", True)
    witness = td.definiteness_witness
    assert abs(witness).max() == 1
    assert witness @ td.C @ witness == pytest.approx(0, abs=1e-15)
    assert analysis("five-state", algorithm="td", arithmetic="float").definiteness == "undecided"


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_baird_has_the_answer_without_assumption_2_2(arithmetic):  # computed
    found = analysis("baird", arithmetic=arithmetic)
    witness = found.assumptions.features.witness
    assert (found.assumptions.features.verdict, witness["rank"]) == ("fails", 7)
    assert witness["theta"] / witness["theta"][0] == pytest.approx([1, 1, 1, 1, 1, 1, 4, -2])
    assert found.emphasis * 7 == pytest.approx([1, 1, 1, 1, 1, 1, 694])
    assert (found.definiteness, found.stable) == ("semidefinite", False)
    assert found.definite_on_span and found.theorem_2_1
    assert not found.theta.any()
    assert (found.radius.lemma, found.radius.recommended) == (0, 20)  # |θ₀| = √107
    S = -(found.C + found.C.T) / 2
    assert found.c == pytest.approx(np.linalg.eigvalsh(S)[1], rel=1e-8)
    assert found.undetermined == []


def test_baird_under_td_is_unstable():  # computed
    td = analysis("baird", algorithm="td")
    assert np.sort(np.linalg.eigvals(td.C).real)[-2:] == pytest.approx([0.022178, 0.23925], 1e-4)
    assert (td.definiteness, td.stable) == ("neither", False)
    assert td.definiteness_witness @ td.C @ td.definiteness_witness > 0


def test_kolter():
    assert analysis("kolter", algorithm="td").theta == pytest.approx([1.311059], abs=1e-6)
    assert analysis("kolter").theta == pytest.approx([0.998569], abs=1e-6)
    eps = Fraction(1, 1000)
    pole = (2961 + 45240 * eps + 40400 * eps**2) / (4141 + 84840 * eps + 40400 * eps**2)  # Kolter
    at_pole = etd.analyze(etd.load("kolter", parameters={"p": pole}), "td")
    assert Matrix([0]) == at_pole.exact.C
    assert at_pole.theta is None


def test_interest():
    found = analysis("interest")
    assert found.exact.theta == Matrix([4, 2])  # SB, Example 9.4
    assert [state for state, m in zip(found.states, found.emphasis, strict=True) if m] == ["a", "c"]
    assert found.episode_factor == pytest.approx(4 / 5)


def test_boyan():
    found = analysis("boyan")
    assert found.exact.theta == Matrix([-24, -16, -8, 0])  # Boyan
    assert found.errors.d_norm == 0


def test_random_walk():
    assert analysis("random-walk").exact.theta == over(6, 1, 2, 3, 4, 5)  # SB, Example 6.2


def test_collision():  # Ghiassian and Sutton
    exact = analysis("collision").exact
    assert exact.values[:8] == [Rational(9, 10) ** (8 - state) for state in range(1, 9)]
    assert Matrix(exact.stationary[:8]) / exact.stationary[7] == Matrix([2, 4, 6, 8, 8, 4, 2, 1])


def test_nothing_constant():  # computed; tells γ_t from γ_{t+1}
    problem = etd.Problem.from_arrays(
        [[[1, 0], [0, 1]]] * 2,
        [[0, 1]] * 2,
        target=[0.25, 0.75],
        behavior=[0.5, 0.5],
        features=[[1], [2]],
        gamma=[0.5, 0.9],
        lambda_=[0.25, 0.5],
        interest=[1, 2],
    )
    exact = etd.analyze(problem).exact
    assert exact.P_lambda == Matrix([[15, 54], [15, 54]]) / 101
    assert exact.emphasis == over(64, 77, 226)
    assert (exact.C[0], exact.b[0]) == (Rational(-17007, 3232), Rational(7935, 808))
    assert exact.theta[0] == Rational(10580, 5669)
