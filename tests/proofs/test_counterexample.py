import random
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

import etdtheory as etd


def stable_at_half(problem):
    return etd.analyze(problem.replace(lambda_=0), beta=problem.array("gamma") / 2).stable


def test_half_of_gamma_is_not_enough(tmp_path):
    found = etd.counterexample(stable_at_half, states=2)
    assert found.n_states == 2 and etd.analyze(found).assumptions.hold
    # With λ = 0, C = Φᵀdiag(f)(PΓ − I)Φ, and f = d∘i + (γ/2)∘Pᵀf.
    P, behavior, gamma, phi = map(
        found.array, ("target_chain", "behavior_chain", "gamma", "features")
    )
    d = np.array([behavior[1, 0], behavior[0, 1]])
    f = np.linalg.solve(np.eye(2) - (P * gamma / 2).T, d * found.array("interest"))
    assert (phi.T * f) @ (P * gamma - np.eye(2)) @ phi > -1e-12
    (tmp_path / "printed.toml").write_text(str(found), encoding="utf-8")
    found.save(tmp_path / "saved.json")
    assert etd.load(tmp_path / "printed.toml") == etd.load(tmp_path / "saved.json") == found


def test_nothing_is_found_against_theorem_2_1():
    def theorem(problem):
        return etd.analyze(problem).answers.theorem_2_1

    assert etd.counterexample(theorem, features=2, tries=30, full_rank=False) is None


@pytest.mark.parametrize("form", [bool, np.bool_, etd.Answer, sp.sympify, lambda x: [True, x]])
def test_each_form_of_a_verdict_is_read_and_the_problem_shrinks(form):
    found = etd.counterexample(lambda problem: form(bool(problem.array("gamma")[0] < 0.95)))
    assert (found.n_states, found.draft["gamma"], found.draft["features"]) == (1, "99/100", [[1]])


@pytest.mark.parametrize("silence", [None, etd.Answer.UNDECIDED, etd.NoAnswer()])
def test_no_verdict_passes_over_a_problem(silence):
    def silent(_):
        if isinstance(silence, Exception):
            raise silence
        return silence

    def claim(problem):
        return silent(problem) if problem.n_states == 1 else True

    assert etd.counterexample(claim, states=2, tries=5) is None
    with pytest.raises(etd.NoAnswer, match="neither true nor false"):
        etd.counterexample(silent, tries=5)


def test_a_claims_own_error_is_no_counterexample():
    with pytest.raises(ZeroDivisionError) as raised:
        etd.counterexample(lambda problem: 1 / 0)
    assert "transitions = [" in raised.value.__notes__[0]
    for number in (0.0, 1, Fraction(0), "no", np.zeros(2)):
        with pytest.raises(etd.ProblemError, match="True, False"):
            etd.counterexample(lambda problem, number=number: number)


@pytest.mark.parametrize("bad", [{"states": 0}, {"states": 11}, {"features": 4}, {"seed": "x"}])
def test_bad_sizes_are_named(bad):
    with pytest.raises(etd.ProblemError, match=next(iter(bad))):
        etd.counterexample(bool, **bad)


def test_without_hypothesis(monkeypatch):
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    with pytest.raises(etd.ProblemError, match="pip install hypothesis"):
        etd.counterexample(bool)


PROGRAM = """
import etdtheory as etd
seen = []
etd.counterexample(lambda p: seen.append(str(p)) is None, states=2, seed=SEED, tries=15)
"""


def test_the_seed_fixes_the_search_and_nothing_is_left_behind(tmp_path):
    def seen(seed):
        exec(PROGRAM, names := {"SEED": seed})
        return names["seen"]

    before = random.getstate(), np.random.get_state()[1].tolist()
    here = seen(7)
    assert here != seen(8)
    assert before == (random.getstate(), np.random.get_state()[1].tolist())
    program = f"import sys; sys.path[:0] = {sys.path!a}; SEED = 7\n{PROGRAM}print(ascii(seen))"
    fresh = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert fresh.stdout.decode().strip() == ascii(here) and not list(tmp_path.iterdir())
