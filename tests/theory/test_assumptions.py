"""Failed assumptions are findings. The expected values are derived by hand."""

import json
from fractions import Fraction

import numpy as np
import pytest
from sympy import Matrix

import etdtheory as etd
from etdtheory.answer import NO
from etdtheory.theory.assumptions import irreducibility


@pytest.fixture
def chain(tmp_path):
    def make(behavior, target=None, **keys):
        chains = {"behavior_chain": behavior, "target_chain": target or behavior}
        path = tmp_path / "chain.json"
        path.write_text(json.dumps({"R": 1, "gamma": 0.5, "features": "tabular"} | chains | keys))
        return etd.load(path)

    return make


def test_two_closed_classes(chain):
    found = etd.analyze(chain([[0, 0.5, 0.5], [0, 1, 0], [0, 0, 1]], states=["x", "y", "z"]))
    finding = found.assumptions.irreducibility
    assert finding.witness == {"closed_classes": [["y"], ["z"]], "transient": ["x"]}
    assert finding.verdict == "fails" and finding.repair
    assert found.stationary is None and found.theta is None
    assert found.exact.values == Matrix([2, 2, 2])
    with pytest.raises(etd.NoAnswer, match=r"Assumption 2\.1"):
        found.matrices()


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_one_closed_class_still_has_a_stationary_distribution(chain, arithmetic):
    found = etd.analyze(chain([[0, 1, 0], [0, 0, 1], [0, 1, 0]]), arithmetic=arithmetic)
    assert found.assumptions.irreducibility.verdict == "fails"
    assert found.stationary == pytest.approx([0, 0.5, 0.5])


def test_a_periodic_chain_is_fine(chain):
    found = etd.analyze(chain([[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]]))
    assert found.assumptions.hold
    assert found.exact.stationary == Matrix([1, 2, 1]) / 4


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_a_nearly_reducible_chain(chain, arithmetic):
    problem = chain([["1 - 1e-17", "1e-17"], ["2e-17", "1 - 2e-17"]])
    assert etd.analyze(problem, arithmetic=arithmetic).stationary == pytest.approx([2 / 3, 1 / 3])


def test_termination_can_fail_although_some_discount_is_below_one(chain):
    found = etd.analyze(chain([[0.5, 0.5]] * 2, [[1, 0]] * 2, gamma=[1, 0.5]))
    assert found.assumptions.termination.witness["closed_class"] == ["0"]
    assert found.values is None and found.C is None
    assert found.exact.stationary == Matrix([1, 1]) / 2
    assert json.dumps(found.to_dict(), allow_nan=False)


def test_a_discount_that_rounds_to_one_still_terminates(chain):
    found = etd.analyze(chain([[1]], gamma="1 - 1e-20"))
    assert found.exact.theta == Matrix([10**20])


def test_beta_of_one_fails_termination_but_leaves_the_values(chain):
    found = etd.analyze(chain([[0.5, 0.5]] * 2), beta=1)
    assert found.assumptions.termination.witness["undamped"] == "beta"
    assert found.exact.values == Matrix([2, 2])


def test_coverage(chain):
    found = etd.analyze(chain([[0, 1], [1, 0]], [[1, 0], [1, 0]], states=["x", "y"]))
    assert found.assumptions.coverage.witness == {"pairs": [["x", "x"]]}
    with pytest.raises(etd.NoAnswer):
        found.limit_set(1)


@pytest.mark.parametrize("arithmetic", ["exact", "float"])
def test_full_rank_features_can_fail_assumption_2_2(chain, arithmetic):
    problem = chain([[0.5, 0.5]] * 2, [[0, 1]] * 2, interest=[0, 1])
    found = etd.analyze(problem, arithmetic=arithmetic)
    assert found.assumptions.features.verdict == "fails"
    assert np.abs(found.assumptions.features.witness["theta"]) == pytest.approx([1, 0])
    assert found.theta == pytest.approx([0, 2])
    assert found.undetermined == ["0"]
    assert found.c == pytest.approx(0.5)  # m = 1 and 1 − γ = 1/2


def test_beta_zero_with_sparse_interest_is_not_zero_off_the_span(chain):
    found = etd.analyze(chain([[0.5, 0.5]] * 2, interest=[1, 0]), beta=0)
    assert Matrix([[-3, 1], [0, 0]]) / 8 == found.exact.C
    assert (found.definite_on_span, found.definiteness) == (False, "neither")
    assert found.exact.theta == Matrix([4, 0]) / 3
    assert found.radius.lemma is None


def test_no_emphasized_state_has_features(chain):
    found = etd.analyze(chain([[0.5, 0.5]] * 2, interest=[1, 0], gamma=0, features=[[0], [1]]))
    assert (found.c, found.definiteness, found.theta.tolist()) == (None, "semidefinite", [0])
    assert found.span.shape == (0, 1)


def test_td_may_have_no_solution_or_many(chain):
    def td(R):
        problem = chain([[0.5, 0.5]] * 2, [[0, 1]] * 2, gamma="5/6", features=[[1], [2]], R=R)
        return etd.analyze(problem, "td")

    assert td(1).theta is None
    assert td(0).theta.tolist() == [0] and td(0).solution.unique is NO


@pytest.mark.parametrize("arithmetic", ["auto", "exact", "float"])
def test_features_dependent_up_to_rounding_get_no_threshold(chain, arithmetic):
    x, y = np.random.default_rng(0).random((2, 6))
    problem = chain([[str(Fraction(1, 6))] * 6] * 6, features=np.c_[x, y, x + y].tolist())
    found = etd.analyze(problem, arithmetic=arithmetic)
    assert found.assumptions.features.verdict == "undecided"
    assert found.assumptions.features.witness["theta"] == pytest.approx([-1, -1, 1])
    assert found.radius.lemma is None and found.radius.recommended is None


def test_irreducibility_agrees_with_powers_of_the_behaviors_matrix():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(150):
        N = int(rng.integers(1, 10))
        leads = rng.random((N, 2, N)) < rng.choice([0, 0.1, 0.3, 1])
        leads[np.arange(N), 0, (np.arange(N) + 1) % N] = True
        leads[np.arange(N), 1, rng.integers(N, size=N)] = True
        policy = np.array([[1, 0], [0, 1], [0.5, 0.5]])[rng.choice(3, N, p=[0.5, 0.2, 0.3])]
        P, keys = leads / leads.sum(axis=2, keepdims=True), {"features": "tabular", "gamma": 0.5}
        problem = etd.Problem.from_arrays(P, 0, target=policy, behavior=policy, **keys)
        steps = np.eye(N) + np.einsum("sa,sat->st", policy, P)
        seen.add(expected := bool(np.linalg.matrix_power(steps, N).all()))
        assert irreducibility(problem).answer.value is expected
    assert seen == {True, False}
