"""The reach of ordinary runs, and what `noise` says under infinite variance."""

import json
import math
import shlex
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import norm

import etdtheory as etd
from casestudies.checks.heavy_tails import counted_throws, greedy_problem, promise_of
from casestudies.checks.noise_advice import Promise
from etdtheory.comparison.experiment import Experiment, Meter
from etdtheory.comparison.trials import Aim, checked
from etdtheory.comparison.truncation.noise import TruncatedNoise
from etdtheory.comparison.truncation.reach import on_traces, reach
from etdtheory.comparison.truncation.rest_point import Locator
from etdtheory.comparison.truncation.sampled import increment_gaps
from etdtheory.comparison.truncation.tail import eligibility_tail, follow_on_tail
from etdtheory.comparison.truncation.throws import Throws
from etdtheory.display.figures import style
from etdtheory.theory.variance.advice import advise
from etdtheory.theory.variance.noise import predict_noise
from etdtheory.theory.variance.spread import NoiseSource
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
    """An accuracy of three digits is met as it stands, and is not rounded up to two."""
    found = etd.noise(PAYING, accuracy=4.41)
    assert found.trade.best.within == 4.41 and "can promise" not in str(found)
    tight = [each for each in found.trade.settings if each.advice and 2.2 < each.bias < 3.5]
    assert tight and all(each.within == 4.41 for each in tight)
    promise = promise_of(found, min(tight, key=lambda each: each.advice.steps))
    assert promise.share(200) >= promise.least_share(200)


def test_a_known_bias_takes_only_its_own_share_of_the_accuracy():
    """With a bias of 4/5 of the distance, the noise must fit in the fifth that is left.

    In one dimension only one side of the Gaussian misses, so α·Σ = (room/1.645)² at 95%.
    """
    found = predict_noise(PAYING, beta=0.6)
    source, Sigma, room = NoiseSource(found.analysis), found.covariance, 0.1
    target = found.analysis.theta + 4 * room
    advice = advise(source, Sigma, Sigma, 0 * target, 5 * room, 0.95, target)
    assert 0.55 < advice.stepsize * Sigma.item() / (room / 1.645) ** 2 < 1


def test_runs_give_the_tail_of_F_where_its_table_is_slow_and_serves_nothing_else(monkeypatch):
    experiment = Experiment(etd.analyze(PAYING.replace(lambda_=0.5)), budget=4e6)
    computed = follow_on_tail(experiment)
    monkeypatch.setattr("etdtheory.theory.truncation.capped._QUICK_WORK", 0)
    sampled = follow_on_tail(experiment)
    assert sampled.sampled and not computed.sampled
    assert sampled.log10_level_for(0.9) == pytest.approx(computed.log10_level_for(0.9), abs=0.2)
    assert not follow_on_tail(Experiment(etd.analyze(PAYING))).sampled


@pytest.mark.parametrize(("back", "interest"), [(1e-9, 1), (0.5, 1e9)])
def test_no_tail_is_sampled_from_runs_that_miss_a_state(monkeypatch, back, interest):
    """F is below 2 until runs enter the second state, which holds much of its mean."""
    monkeypatch.setattr("etdtheory.theory.truncation.capped._QUICK_WORK", 0)
    chain = [[1 - 1e-9, 1e-9], [back, 1 - back]]
    keys = {"target_chain": chain, "behavior_chain": chain, "R": [1, 1], "features": [1, 1]}
    keys |= {"gamma": [0.5, 0.9], "lambda": 0.5, "interest": [1, interest], "start": 0}
    experiment = Experiment(etd.analyze(etd.Problem.from_keys(keys)), budget=1e5)
    assert follow_on_tail(experiment).log10_level_for(0.9) > math.log10(5)
    assert eligibility_tail(experiment) is None


def rare_giant(chance, feature):
    """A second state with a huge feature. λ is all but 0, and yet takes the route by runs."""
    P = [[[1 - chance, chance]] * 2, [[1, 0]] * 2]
    keys = {"target": [[0.8, 0.2]] * 2, "behavior": [[0.4, 0.6]] * 2, "gamma": 0.8, "start": 0}
    features = [[1], [feature]]
    return etd.Problem.from_arrays(P, [[1, 0], [0, 0]], features=features, lambda_=1e-6, **keys)


def test_no_tail_of_e_is_sampled_from_runs_that_miss_a_huge_feature():
    """The rare state holds half of the mean of |e|."""
    assert eligibility_tail(Experiment(etd.analyze(rare_giant(1e-7, 1e7)), budget=1e6)) is None


def test_a_huge_feature_that_no_run_meets_still_counts_as_cut():
    """It makes C about −500, and K = 100 leaves at most 0.1 of that. The gap is near 500·0.01."""
    analysis = etd.analyze(rare_giant(1e-8, 1e5))
    locator = Locator(on_traces(Experiment(analysis, budget=1e7), 0.01), analysis.limit_set(0.01))
    point = locator.at(100, Meter())
    assert abs(point.C_K.mean.item()) < 2 and point.sampled_gap > 4.9


def test_no_gap_of_an_increment_is_sampled_from_runs_that_miss_a_huge_feature():
    """The gap rests on the mean of |e|, half of which lies in the rare state."""
    cut = etd.simulator.Variant(truncate="increment", K=100)
    for chance, feature, expected in (0.5, 2, [100]), (1e-7, 1e7, []):
        analysis = etd.analyze(rare_giant(chance, feature))
        experiment = replace(on_traces(Experiment(analysis, budget=1e6), 0.01), variant=cut)
        assert list(increment_gaps(experiment, [100])) == expected


RARE = np.array([0.5 - 5e-10, 0.5 - 5e-10, 1e-9])


def drawn_afresh(**keys):
    """γ is all but 0, so e is iφ and each mean update is a sum over the three states."""
    chains = {"target_chain": [RARE] * 3, "behavior_chain": [RARE] * 3, "start": 0}
    return etd.Problem.from_keys(chains | keys | {"gamma": 1e-12, "lambda": 0.5})


@pytest.mark.parametrize(
    ("features", "interest", "R", "K"),
    [
        ([[1, 0.02], [2, -0.02], [0, 600]], [1, 1, 1], [1, 1, 0], 2),
        ([[1], [1], [1]], [1, 1, 1e7], [1, 1, 3], 1e8),
    ],
)
def test_the_margin_and_the_gap_cover_a_state_that_no_run_meets(features, interest, R, K):
    """It has too small a part in C to stand out, or it holds interest that starts no branch."""
    problem = drawn_afresh(features=features, interest=interest, R=R)
    (point,) = etd.truncation(problem, K=K, radius=50, budget=1e6).points
    Phi = np.array(features, float)
    e = Phi * np.c_[interest]
    kept = e * np.minimum(K * Phi.shape[1] ** 0.5 / np.linalg.norm(e, axis=1, keepdims=True), 1)
    rest = np.linalg.solve(kept.T * RARE @ Phi, kept.T * RARE @ R)
    assert np.linalg.norm(point.point - rest) <= point.margin < 0.05 * np.linalg.norm(rest)
    assert point.gap >= 0.999 * 50 * np.linalg.norm((e - kept).T * RARE @ Phi, 2)


def test_the_gap_of_an_increment_covers_a_state_that_no_run_meets():
    """At θ = 1000 the increment there is 1e9, and all but K of that is cut."""
    problem = drawn_afresh(features=[1, 2, 1000], R=[1, 2, 0])
    cut = etd.simulator.Variant(truncate="increment", K=1)
    experiment = Experiment(etd.analyze(problem), cut, 1e6).in_ball(1000)
    gaps = increment_gaps(experiment, [1e7, 1e10])
    assert gaps == pytest.approx({1e7: 1e-9 * (1e9 - 1e7), 1e10: 0})


def test_a_truncated_trace_has_jumps_too():
    """The rare action's update is at least K = 1 times a TD error of about 10,000."""
    keys = {"target": [[0.8, 0.2 - 1e-6, 1e-6]], "behavior": [[0.3, 0.7 - 1e-6, 1e-6]]}
    problem = etd.Problem.from_arrays(
        np.ones((1, 3, 1)), [[1, 1, 1e4]], features=[[1]], gamma=0.7, **keys
    )
    analysis = etd.analyze(problem)
    locator = Locator(on_traces(Experiment(analysis), 10), analysis.limit_set(10))
    source = TruncatedNoise(analysis, locator.at(1, Meter()), 0)
    assert [source.jump_chance(size) for size in (9900, 10_100)] == pytest.approx([1e-6, 0])


def test_a_remedy_that_is_not_tried_allows_for_jumps():
    """At the Gaussian's stepsize, the rare reward throws out 2% of the runs."""
    keys = {"target": [[0.8, 0.1999, 1e-4]], "behavior": [[0.3, 0.6999, 1e-4]], "gamma": 0.75}
    problem = etd.Problem.from_arrays(np.ones((1, 3, 1)), [[1, 1, 300]], features=[[1]], **keys)
    value = (1 + 299e-4) / (1 - 0.75)
    settings = etd.noise(problem, accuracy=0.8, confidence=0.99).trade.settings
    for kind in "beta", "K":
        row = min((x for x in settings if x.kind == kind), key=lambda x: x.value)
        runs = etd.simulate(problem, runs=2000, record=0, **row.options)
        assert not row.advice.trial_runs
        assert (abs(runs.final - value) <= row.within).mean() >= 0.99


def test_a_tiny_stepsize_keeps_no_margin_for_skew():
    """The error is then Gaussian, and should miss with a chance between 2.5% and the 5% allowed."""
    found = predict_noise(PAYING, beta=0.6)
    source, Sigma, room = NoiseSource(found.analysis), found.covariance, 1e-3
    advice = advise(source, Sigma, Sigma, 0 * found.bias, room, 0.95)
    left = (PAYING.theta0.floats - source.theta).item()
    left *= np.exp(source.C.item() * advice.stepsize * advice.steps)
    error = norm(left, np.sqrt(advice.stepsize * Sigma.item()))
    assert 0.025 < error.cdf(-room) + error.sf(room) < 0.05


@pytest.mark.parametrize("excess", [1, 3])
def test_runs_confirm_the_advice_as_it_is_and_refute_too_large_a_stepsize(excess):
    found = predict_noise(etd.load("five-state"), accuracy=0.3)
    analysis, advice = found.analysis, found.advice
    advice = replace(advice, stepsize=advice.stepsize * excess, steps=advice.steps // excess)
    tried = checked(Aim(analysis, analysis.C, analysis.theta, 0), advice, always=True)
    assert not advice.is_rough and tried.trial_runs == 400
    assert (tried == replace(advice, trial_runs=400)) is (excess == 1)
    promise = Promise.of(replace(found, advice=tried), {})
    assert promise.share(400) >= promise.least_share(400)


def test_runs_that_pass_the_solution_on_their_way_to_a_biased_limit_are_told_to_stop():
    """From 0, the limit 5G/(G − 1) lies beyond θ* = 95/17 under every β, ceiling and K."""
    found = etd.noise(PAYING, accuracy=0.4)
    setting = found.trade.recommended
    promise, advice = promise_of(found, setting), setting.advice
    in_time, later = promise.shares(advice.stepsize, [advice.steps, 10 * advice.steps], 200)
    assert in_time >= 0.95 > later and not advice.stays
    said = " ".join(str(found).split())
    assert "Stop there, and start at this θ₀" in said and "That is only necessary" in said


@pytest.mark.parametrize("leak", [1e-2, 1e-5])
def test_the_noise_under_K_is_not_read_off_runs_that_stay_in_one_room(leak):
    """Two rooms pay 1 and 2. The variance of a mean grows as 1/leak, under every setting."""
    rooms, by_action = [[1 - leak, leak], [leak, 1 - leak]], np.tile(np.eye(2), (2, 1, 1))
    P = np.einsum("ij,sat->isajt", rooms, by_action).reshape(4, 2, 4)
    keys = {"target": [0, 1], "behavior": [0.5, 0.5], "gamma": 0.9, "start": 0}
    problem = etd.Problem.from_arrays(P, [1, 1, 2, 2], features=[1, 1.2, 1, 1.2], **keys)
    settings = etd.noise(problem, accuracy=100).trade.settings
    computed = min(each.variance for each in settings if each.kind == "beta")
    cut = [each for each in settings if each.kind == "K"]
    assert cut and all(each.reason == "slow chain" or each.variance > computed / 2 for each in cut)
    assert any(each.variance for each in cut) == (leak == 1e-2)


def test_the_steps_are_measured_on_runs_that_had_no_part_in_choosing_the_stepsize(monkeypatch):
    calls, sweep = [], etd.sweep

    def watched(problem, **settings):
        calls.append((settings["seed"], settings["stepsize"]))
        return sweep(problem, **settings)

    monkeypatch.setattr("etdtheory.simulator.sweep", watched)
    advice = etd.noise(etd.load("two-state"), beta=0.6).advice
    searches = {seed for seed, stepsizes in calls if len(stepsizes) > 1}
    assert searches and calls[-1][0] not in searches and calls[-1][1] == [advice.stepsize]


def test_on_baird_only_another_behavior_works_and_its_command_can_be_followed(tmp_path):
    found = etd.noise(etd.load("baird"))
    said = " ".join(str(found).split())
    assert "No β, ceiling or K was found that runs can follow. With a behavior" in said
    assert "within 0.5 of the solutions of the present behavior. That takes other data" in said
    assert "every K tried below 49800" in said
    record = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert record["trade"]["recommended"] is None and record["reach"]["K"] == 49_800
    # E[F²] grows by 0.99² over the chance of the solid action, which is 1/7 + 6κ/7.
    assert 1 / 7 + 6 / 7 * record["trade"]["other_behavior"]["value"] > 0.99**2

    flags = shlex.split(said.split("): simulate ")[1].split(" What ordinary runs")[0])
    saved = tmp_path / "runs.npz"
    assert run("simulate", "baird", *flags, "--runs", 400, "--seed", 1, "--save", saved).status == 0
    last = etd.load_runs(saved)[0].theta[:, -1]
    assert (np.linalg.norm(last @ found.analysis.span.T, axis=1) <= 0.5).mean() >= 0.95

    style.save(found.plot().figure, tmp_path / "tails.svg")
    drawn = (tmp_path / "tails.svg").read_text()
    assert "Where the mean of F lies" in drawn and "(recommended)" in drawn


def nearly_dependent(gap, **keys):
    return PAYING.replace(features=[[1, 1], [2, 2 + gap]], theta0=[0, 0], **keys)


ON_POLICY = {"target": [0.5, 0.5]}


@pytest.mark.parametrize("keys", [{}, ON_POLICY], ids=["heavy tails", "on-policy"])
def test_a_slow_direction_sets_the_length(keys):
    """θ* lies along the slow direction, so 5% is left after ln 20 of its decay times."""
    problem = nearly_dependent(1e-3, **keys)
    slow, fast = np.sort(np.abs(np.linalg.eigvals(etd.analyze(problem).C)))
    found = reach_of(problem)
    assert 10**found.log10_noiseless == pytest.approx(math.log(20) / slow / (2 / fast), rel=0.02)
    assert found.log10_length >= found.log10_noiseless


def test_a_slow_direction_counts_where_the_tail_is_unknown(monkeypatch):
    monkeypatch.setattr("etdtheory.comparison.truncation.reach.eligibility_tail", lambda _: None)
    assert reach_of(nearly_dependent(1e-3)).log10_length > 8


def test_a_slow_direction_costs_nothing_where_the_start_is_right_along_it():
    problem = nearly_dependent(1e-3, **ON_POLICY)
    start = etd.analyze(problem).theta + 500
    assert reach_of(problem.replace(theta0=start)).log10_noiseless < 2


def test_the_length_for_a_slow_direction_is_needed_and_not_far_too_short():
    problem = nearly_dependent(0.1, **ON_POLICY)
    found, theta = reach_of(problem), etd.analyze(problem).theta
    length = round(10**found.log10_length)
    stepsizes = [10**found.log10_needed_stepsize / 2**k for k in range(4)]
    marks = [length // 2, 10 * length]
    results = etd.sweep(
        problem, stepsize=stepsizes, steps=marks[1], radius=100, record=marks, runs=8
    )
    misses = [np.median(np.linalg.norm(each.theta - theta, axis=-1), axis=0) for each in results]
    early, late = np.min(misses, axis=0)
    assert late < found.delta < early


def test_noisy_rewards_ask_for_a_smaller_stepsize():
    """With γ = 0 and φ = 1, θ has the variance α·σ²/2. Here σ = 10, and δ is 5% of 1."""
    chain = [[0.5, 0.5], [0.5, 0.5]]
    keys = {"target_chain": chain, "behavior_chain": chain, "R": [11, -9], "gamma": 0}
    problem = etd.Problem.from_keys(keys | {"features": [1, 1]})
    found = reach_of(problem)
    assert 10**found.log10_needed_stepsize == pytest.approx(2 * 0.05**2 / 100)
    assert 10**found.log10_length == pytest.approx(math.log(20) / 5e-5, rel=0.02)


@pytest.mark.parametrize("keys", [{}, ON_POLICY], ids=["heavy tails", "on-policy"])
@pytest.mark.parametrize(
    ("gap", "answer"), [(1e-3, "Ours did not"), (1e-6, "Not at any practical length")]
)
def test_verify_says_whether_a_slow_direction_is_out_of_reach(gap, answer, keys):
    """The slow rate is about gap²/4, so the mean path takes about 1e8 steps, or 1e14."""
    said = " ".join(str(etd.verify(nearly_dependent(gap, **keys), budget=4e6)).split())
    reason = said.split(f"Can ordinary runs get there? {answer}: ")[1].split(".")[0]
    assert reason.endswith("one direction is slow") and ("infinite variance" in reason) != bool(
        keys
    )


def test_finite_variance_needs_none_of_it():
    record = etd.noise(etd.load("five-state")).to_dict()
    assert record["advice"] and not (record["reach"] or record["tail"] or record["trade"])
