"""The reach of ordinary runs, and what `noise` says under infinite variance."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest

import etdtheory as etd
from casestudies.checks.heavy_tails import counted_throws, greedy_problem, promise_of
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.truncation.reach import reach
from etdtheory.comparison.truncation.rest_point import Locator
from etdtheory.comparison.truncation.throws import Throws
from tests.cli.running import run
from tests.theory.test_truncated import PAYING, geometric


def reach_of(problem, **more):
    analysis = etd.analyze(problem)
    return reach(Experiment(analysis, budget=1e8), analysis.limit_set(), **more)


def test_baird():
    """In the last state F is about 6.93ᵏ with chance 7^−k, and the mean of F is 100."""
    found = reach_of(etd.load("baird"), steps=1e9)
    assert found.K == 49_800 and found.to_dict()["proven"]["K"]
    assert found.log10_steps == pytest.approx(6 * math.log10(7), abs=0.01)
    assert found.emphasis_met == pytest.approx(0.108, abs=0.005)
    assert found.tail.log10_level_for(0.95) == pytest.approx(250, abs=1)
    assert found.tail.share_below(np.r_[9.0, 100]) == pytest.approx([0.108, 0.7], abs=0.002)
    assert found.log10_stepsize < -20


def test_the_least_K_has_the_bias_that_is_allowed():
    # The rest point is 2G/(0.4G − 0.4), where G = E[min(F, K/2); second].
    def bias(K):
        G = geometric(Fraction(K) / 2)
        return 5 * G / (G - 1) - Fraction(95, 17)

    found = reach_of(PAYING)
    assert bias(found.K) <= found.delta < bias(0.99 * found.K)


def test_reweighted_runs_find_the_same(monkeypatch):
    computed = reach_of(PAYING)
    monkeypatch.setattr(Locator, "computes", False)
    sampled = reach_of(PAYING)
    assert not sampled.K_is_proven and computed.K <= sampled.K < 10 * computed.K


def test_a_K_past_the_floats_is_extrapolated():
    found = reach_of(greedy_problem(2, 0.995), tolerance=1e-7)
    assert found.K is None and 300 < found.log10_K < found.log10_steps < 1.01 * found.log10_K


@pytest.mark.parametrize("lambda_", [0, 0.5])
def test_throws_come_as_often_as_estimated(lambda_):
    problem = greedy_problem(7, 0.9, lambda_)
    throws = Throws(Experiment(etd.analyze(problem)), reach_of(problem).eligibility_tail)
    predicted = 10 ** throws.log10_chance(np.r_[-3.0])[0]
    assert 0.5 < counted_throws(problem, 1e-3, 20_000) / predicted < 2


def test_following_the_advice_works():
    found = etd.noise(PAYING, accuracy=1.5)
    best, settings = found.trade.recommended, found.trade.settings
    assert found.advice is None and best.within <= 1.5
    assert {each.kind for each in settings if each.advice} == {"beta", "ceiling", "K"}
    for kind in ("beta", "ceiling", "K"):
        advised = [each for each in settings if each.kind == kind and each.advice]
        assert promise_of(found, min(advised, key=lambda x: x.advice.steps)).share(200) >= 0.9
    for each in settings:
        if each.kind == "beta" and each.advice:  # E[F; second] = 1/(1 − β) − 1/2.
            G = 1 / (1 - each.value) - 0.5
            assert each.bias == pytest.approx(5 * G / (G - 1) - 95 / 17)


def test_a_bias_of_over_half_the_accuracy_still_leaves_room_to_meet_it():
    found = etd.noise(PAYING, accuracy=4.4)
    tight = [each for each in found.trade.settings if each.advice and 2.2 < each.bias < 3.5]
    assert tight and all(each.within == 4.4 for each in tight)
    promise = promise_of(found, min(tight, key=lambda each: each.advice.steps))
    assert not promise.is_broken(promise.share(200), 200)


def test_baird_has_no_setting_that_runs_can_follow(tmp_path):
    outcome = run("noise", "baird", "--plot", tmp_path / "tails.svg")
    assert outcome.status == 0 and "No β, ceiling or K was found" in outcome.out
    assert "every K tried below 49800" in " ".join(outcome.out.split())
    assert "Where the mean of F lies" in (tmp_path / "tails.svg").read_text()
    record = json.loads(json.dumps(etd.noise(etd.load("baird")).to_dict(), allow_nan=False))
    assert record["trade"]["recommended"] is None and record["reach"]["K"] == 49_800


def test_finite_variance_needs_none_of_it():
    record = etd.noise(etd.load("five-state")).to_dict()
    assert record["advice"] and not (record["reach"] or record["tail"] or record["trade"])
