"""Every algorithm is judged as itself, and never as plain ETD(λ)."""

from typing import NamedTuple

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.comparison.trials import Aim, checked
from etdtheory.comparison.verify.given import read_averages

PI, MU = np.array([0.2, 0.8]), np.array([0.6, 0.4])
PHI, REWARD = np.array([1.0, 2.0]), np.array([[6.0, 3.0], [-3.0, 1.0]])
GAMMA, LAMBDA, INTEREST = 0.6, 0.5, np.array([4.0, 1.0])
PROBLEM = etd.Problem.from_arrays(
    [np.eye(2)] * 2,
    REWARD,
    target=PI,
    behavior=MU,
    features=PHI[:, None],
    gamma=GAMMA,
    lambda_=LAMBDA,
    interest=INTEREST,
)
"""Each action leads to the state with its number, so a weight depends on that state alone."""
RHO = PI / MU


class Literal(NamedTuple):
    """An algorithm written out for `PROBLEM`. With no u, it has no emphasis."""

    u: np.ndarray | None = RHO
    c: np.ndarray = RHO
    w: np.ndarray = RHO
    lambda_: float = LAMBDA
    window: int = 500

    @property
    def theta(self):
        """θ*, from the sums that define the means."""
        P_c, P_w, m = np.tile(MU * self.c, (2, 1)), np.tile(MU * self.w, (2, 1)), MU
        if self.u is not None:
            back = GAMMA * np.tile(MU * self.u, (2, 1)).T
            f = sum(np.linalg.matrix_power(back, j) for j in range(self.window + 1)) @ (
                MU * INTEREST
            )
            m = self.lambda_ * MU * INTEREST + (1 - self.lambda_) * f
        left = (m * PHI) @ np.linalg.inv(np.eye(2) - GAMMA * self.lambda_ * P_c)
        return left @ (P_w * REWARD).sum(1) / (left @ (P_w.sum(1) * PHI - GAMMA * P_w @ PHI))

    def averages(self, stepsize, steps, burn_in, runs=32):
        """A user's own code, for an algorithm with no window."""
        rng = np.random.default_rng(1)
        s, (F, e, theta, total) = rng.integers(2, size=runs), np.zeros((4, runs))
        for t, a in enumerate((rng.random((steps, runs)) < MU[1]).astype(int)):
            M = 1
            if self.u is not None:
                F = GAMMA * self.u[s] * F + INTEREST[s]
                M = self.lambda_ * INTEREST[s] + (1 - self.lambda_) * F
            e = GAMMA * self.lambda_ * self.c[s] * e + M * PHI[s]
            total = total + theta * (t >= burn_in)
            error = REWARD[s, a] + (GAMMA * PHI[a] - PHI[s]) * theta
            theta, s = theta + stepsize * self.w[a] * error * e, a
        return total / (steps - burn_in)


OWN = etd.Algorithm("mine", follow_on=lambda pi, mu: pi, update=lambda pi, mu: min(pi / mu, 1))
CUT = np.minimum(RHO, 1)
RELATIVES = {
    "etd(ceiling=1)": Literal(CUT, CUT),
    "etd(window=0)": Literal(window=0),
    "etd(window=1)": Literal(window=1),
    "vtrace": Literal(None, CUT),
    "tree-backup": Literal(None, PI),
    "abtd(xi=1.5)": Literal(None, PI * np.minimum(1.5, 1 / np.maximum(PI, MU)), lambda_=1),
    OWN: Literal(u=PI, w=CUT),
}
each_relative = pytest.mark.parametrize("algorithm", RELATIVES, ids=str)


@each_relative
def test_verify_agrees_with_its_own_solution_and_not_with_that_of_etd(algorithm):
    own, plain = RELATIVES[algorithm].theta, Literal().theta
    assert abs(plain / own - 1) > 0.1
    verdicts = [
        etd.verify(PROBLEM, 20, expect=[claim], algorithm=algorithm, budget=4e6).verdict
        for claim in (own, plain)
    ]
    assert verdicts == ["agrees", "disagrees"]


@pytest.mark.parametrize("algorithm", ["etd(ceiling=1)", "tree-backup", OWN], ids=str)
def test_a_users_runs_are_held_against_the_algorithm_that_they_name(algorithm):
    made = {"stepsize": 0.0005, "steps": 15_000, "burn_in": 5000}
    runs = RELATIVES[algorithm].averages(**made)
    verdicts = [
        etd.verify(PROBLEM, 20, runs=runs, algorithm=named, budget=4e6, **made).verdict
        for named in (algorithm, "etd")
    ]
    assert verdicts == ["agrees", "disagrees"]


@pytest.mark.parametrize("algorithm", ["vtrace", OWN], ids=str)
def test_simulated_runs_of_a_relative_are_not_judged_as_etd(algorithm, tmp_path):
    runs = etd.simulate(PROBLEM, algorithm=algorithm, stepsize=0.0005, radius=20, burn_in=10_000)
    runs.save(tmp_path / "runs.npz")
    for given in runs, read_averages(tmp_path / "runs.npz"):
        with pytest.raises(etd.ProblemError, match="would be judged as ETD"):
            etd.verify(PROBLEM, runs=given)
        assert etd.verify(PROBLEM, runs=given, algorithm=algorithm, budget=1e6).verdict == "agrees"


def test_under_a_window_runs_that_miss_the_limit_decide_nothing():
    # Its mean comes from runs of one action that are too long for these runs to meet.
    result = etd.verify(etd.load("baird"), algorithm="etd(window=30)", budget=2e6)
    assert result.verdict == "inconclusive"


@each_relative
def test_a_large_k_leaves_the_rest_point_at_its_own_solution(algorithm):
    result = etd.truncation(PROBLEM, K=1000, radius=20, algorithm=algorithm, budget=1e6)
    (rest,), own = result.points, RELATIVES[algorithm].theta
    assert "Theorem" not in str(result)
    assert abs(rest.point[0] - own) <= rest.margin < abs(Literal().theta - own)


@each_relative
@pytest.mark.parametrize("name", ["2.1", "2.3", "lemma-2.1", "3.2", "3.4", "A.1"])
def test_the_paper_promises_nothing_for_a_relative(name, algorithm):
    K = {"K": 100} if name == "3.4" else {}
    trial = etd.theorem(name, PROBLEM, algorithm=algorithm, budget=2e5, runs=8, **K)
    assert trial.verdict == "does not apply" and "the algorithm is ETD(λ)" in trial.reason
    assert "supported" not in [each.verdict for each in trial.measurements]


@each_relative
def test_running_means_are_those_of_its_own_update(algorithm):
    trial = etd.theorem("2.3", PROBLEM, algorithm=algorithm, budget=2e7, runs=8)
    assert max(each.curve.value[-1] for each in trial.measurements) < 0.05


@pytest.mark.parametrize("options", [{"algorithm": "td"}, {"beta": 0.3}], ids=str)
def test_section_5_2_covers_td_and_beta(options):
    assert etd.theorem("lemma-2.1", PROBLEM, **options).verdict == "supported"


def test_what_has_no_formula_is_refused_by_name():
    with pytest.raises(etd.NoAnswer, match=r"look back 2K steps under ETD.* with window = 1"):
        etd.theorem("A.3", PROBLEM, algorithm="etd(window=1)")


@pytest.mark.parametrize("algorithm", ["etd(ceiling=1)", "abtd(xi=1.5)", OWN], ids=str)
def test_advice_works_for_the_algorithm_itself(algorithm):
    own = RELATIVES[algorithm].theta
    found = etd.noise(PROBLEM, algorithm=algorithm, accuracy=0.9 * abs(own))
    aim = Aim(found.analysis, found.analysis.C, found.analysis.theta, seed=0)
    tried = checked(aim, found.advice, always=True)  # A small stepsize would need no trial.
    assert tried.trial_runs
    for each in found.advice, tried:
        last = RELATIVES[algorithm].averages(each.stepsize, each.steps + 1, each.steps, runs=400)
        assert np.mean(abs(last - own) <= each.accuracy) >= 0.9


def test_runs_are_not_judged_by_other_weights_under_the_same_name():
    def mine(weight, **options):
        return etd.Algorithm("mine", update=lambda pi, mu: weight, **options)

    runs = etd.simulate(PROBLEM, algorithm=mine(1), stepsize=0.001, steps=10)
    with pytest.raises(etd.ProblemError, match="judged as mine with other weights"):
        etd.verify(PROBLEM, runs=runs, algorithm=mine(2))
    with pytest.raises(etd.ProblemError, match="judged as mine with β"):
        etd.verify(PROBLEM, runs=runs, algorithm=mine(1, beta=0.5))
    with pytest.raises(etd.ProblemError, match="two with different weights are called 'mine'"):
        etd.sweep(PROBLEM, algorithm=[mine(1), mine(2)], stepsize=0.001, steps=10)
    same = [mine(1), mine(1), mine(2, beta=0.5)]
    assert len(etd.sweep(PROBLEM, algorithm=same, stepsize=0.001, steps=10)) == 3


def test_a_weight_that_gives_numpy_a_fraction_is_told_what_to_write():
    root = etd.Algorithm("root", follow_on=lambda pi, mu: np.sqrt(pi / mu))
    with pytest.raises(etd.ProblemError, match=r"need float\(pi\)"):
        etd.analyze(PROBLEM, root)


def test_a_scan_along_lambda_says_that_abtd_does_not_use_it():
    said = str(etd.scan(etd.load("two-state"), "lambda", algorithm="abtd"))
    assert "does not use λ" in " ".join(said.split())


@pytest.mark.parametrize(
    "passes",
    [
        lambda pi, mu: pi >= 0.9,
        lambda pi, mu: pi == 0.9,
        lambda pi, mu: not pi < np.float64(0.9),
        lambda pi, mu: pi / mu >= 1.8,
        lambda pi, mu: abs(1 - 2 * pi) ** 2 >= 0.64 and 0.4 <= pi - mu < np.inf,
    ],
)
def test_a_weight_compares_with_floats_as_they_were_typed(passes):
    keys = {"target": [0.9, 0.1], "behavior": [0.5, 0.5], "features": [[1]], "gamma": 0.5}
    problem = etd.Problem.from_arrays([[[1], [1]]], 0, **keys)
    # Half of the steps pass F on, so E[F] = 1 / (1 − 1/4).
    found = etd.analyze(problem, etd.Algorithm("threshold", follow_on=passes))
    assert found.emphasis == pytest.approx([4 / 3])
