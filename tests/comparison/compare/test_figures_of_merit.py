"""The numbers of `compare`, against plain loops."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import inf

import numpy as np
import pytest
from scipy import stats

import etdtheory as etd
from etdtheory.simulator import scoring
from etdtheory.theory import solution
from tests.comparison.compare.literal import (
    COLLISION,
    VALUES,
    VISITS,
    draw,
    error,
    literal_errors,
    own_td,
)

PHI = COLLISION.array("features")[:8]
SMALL = {"steps": 200, "runs": 3}


def assert_figures(row, errors, tail=2):
    for name, by_run in ("area", errors.mean(axis=1)), ("final", errors[:, -tail:].mean(axis=1)):
        assert row[name] == pytest.approx(by_run.mean(), rel=1e-10)
        assert row[f"{name}_standard_error"] == pytest.approx(stats.sem(by_run), rel=1e-7)


@pytest.mark.parametrize("name", ["td", "etd", "vtrace", "tdrc", "proximal-gtd2", "htd"])
def test_the_table_and_the_fresh_runs_follow_a_plain_loop(name, monkeypatch):
    monkeypatch.setattr(scoring, "_STRETCH_STEPS", 100)  # The parts then straddle stretches.
    rng, interest = np.random.default_rng(4), [1, 0, 2, 1, 1, 3, 1, 0.5]
    features = np.array([draw(rng) for _ in range(3)])
    features[1, :, 5] = features[1, :, 4]
    eta = {"eta": 4} if name not in ("td", "etd", "vtrace") else {}
    study = etd.compare(
        COLLISION.replace(interest=interest),
        name + "(eta=4)" * len(eta),
        stepsize=[0.003, 0.03],
        lambda_=[0, 0.7],
        features=features,
        steps=200,
        seed=5,
    )

    def errors(row, first):
        setting = name, row["lambda"], row["stepsize"]
        return np.array(
            [
                literal_errors(*setting, Phi, 200, first + run, 5, interest=interest, **eta)
                for run, Phi in enumerate(features)
            ]
        )

    assert [(row.lambda_, row.stepsize) for row in study.table] == [
        (lambda_, alpha) for lambda_ in (0, 0.7) for alpha in (0.003, 0.03)
    ]
    for row in study.table:
        assert_figures(row, errors(row, 0))
    (best,), least = study.best, min(study.table, key=lambda row: row.area)
    assert (best.lambda_, best.stepsize, best.first_area) == (*tuple(least.values())[2:5],)
    assert_figures(best, fresh := errors(best, 3))
    np.testing.assert_allclose(best.curve, fresh.mean(axis=0), rtol=1e-10)


@pytest.mark.parametrize("n, every", [(11, 7), (400, 1)])
def test_any_number_of_features_and_any_spacing(n, every):
    rng = np.random.default_rng(n)
    Phi = np.eye(n)[rng.integers(n, size=8)] if n > 100 else rng.normal(size=(8, n)) / 3
    stepsizes = np.geomspace(0.001, 0.1, 9)
    study = etd.compare(
        COLLISION.replace(features=Phi),
        "etd",
        stepsize=stepsizes,
        lambda_=0.5,
        every=every,
        **SMALL,
    )
    for row in study.table[::4]:
        errors = np.array([literal_errors("etd", 0.5, row.stepsize, Phi, 200, k) for k in range(3)])
        measured = errors[:, ::-every][:, ::-1]
        assert_figures(row, measured, tail=max(measured.shape[1] // 100, 1))


def test_the_intervals_are_paired_and_hold_for_all_pairs():
    study = etd.compare(COLLISION, ["td", "etd", "td"], stepsize=2e-3, lambda_=0, steps=300, runs=6)
    td, etd_, twin = study.best
    areas = [
        [literal_errors(name, 0, 2e-3, PHI, 300, run).mean() for run in range(6, 12)]
        for name in ("td", "etd")
    ]
    assert study.leader is etd_ and td.is_behind and not etd_.is_behind
    assert td.gap_interval == pytest.approx(
        stats.ttest_rel(*areas).confidence_interval(1 - 0.01 / 3)
    )
    assert (twin.algorithm, twin.area) == ("td (2)", td.area)


def test_the_error_at_the_solution_is_averaged_over_draws_of_any_rank():
    rng = np.random.default_rng(0)
    features = [draw(rng) for _ in range(6)]
    assert {np.linalg.matrix_rank(Phi) < 6 for Phi in features} == {True, False}
    study = etd.compare(COLLISION, ["td", "tdrc"], lambda_=1, steps=9, features=features)
    # With λ = 1, θ* is the least-squares fit under d.
    root = np.sqrt(VISITS)
    fits = [np.linalg.lstsq(root[:, None] * Phi, root * VALUES)[0] for Phi in features]
    expected = np.mean(list(map(error, features, fits)))
    assert [each.solution_error for each in study.best] == pytest.approx([expected] * 2)


def test_more_dense_features_than_states_fit_exactly_without_fractions(monkeypatch):
    monkeypatch.setattr(solution, "on_span", partial(in_floats_only, solution.on_span))
    features = np.random.default_rng(0).normal(size=(2, 8, 11))
    (best,) = etd.compare(COLLISION, "etd", lambda_=0.5, steps=9, features=features).best
    assert best.solution_error == pytest.approx(0, abs=1e-9)


def in_floats_only(function, arithmetic, *rest):
    assert arithmetic.rounds
    return function(arithmetic, *rest)


def test_a_function_draws_new_features_for_the_fresh_runs_too():
    made = []
    features = lambda rng: made.append(draw(rng)) or made[-1]  # noqa: E731
    study = etd.compare(COLLISION, "td", stepsize=0.05, lambda_=0, features=features, **SMALL)
    assert len({Phi.tobytes() for Phi in made}) == 6
    errors = np.array([literal_errors("td", 0, 0.05, made[k], 200, k) for k in range(6)])
    assert_figures(study.table[0], errors[:3])
    assert_figures(study.best[0], errors[3:])


@pytest.mark.parametrize("every", [1, 3])
def test_a_learner_of_ones_own_gets_the_same_runs(every):
    grid = {"stepsize": [0.05, 9], "lambda_": [0, 0.8], "features": draw, "every": every}
    study = etd.compare(COLLISION, ["td", own_td], steps=2048, runs=2, **grid)
    ours, theirs = study.table[:4], study.table[4:]
    assert [row.diverged for row in theirs] == [row.diverged for row in ours] == [0, 2, 0, 2]
    for key in "area", "final":
        assert [row[key] for row in theirs] == pytest.approx([row[key] for row in ours], rel=1e-9)
    assert (study.best[1].algorithm, study.best[1].solution_error) == ("own_td", None)
    np.testing.assert_allclose(study.best[1].curve, study.best[0].curve, rtol=1e-9)


def test_growth_that_has_not_overflowed_is_divergence_too():
    problem = etd.load("two-state").replace(
        features=np.outer([1, 2], np.eye(6)[0]), theta0=np.ones(6)
    )
    settings = {"stepsize": 0.01, "steps": 20_000, "runs": 3}
    # The mean ODE grows by exp(0.2 × 0.01 × 20,000), about 10¹⁷, which is far from overflow.
    study = etd.compare(problem, "td", lambda_=0, **settings)
    (row,) = study.table
    assert (row.diverged, row.area, row.final, row.area_standard_error) == (3, inf, inf, None)
    assert study.leader is None and study.best[0].unstable == 1
    words = " ".join(str(study).split())
    assert "every setting that was tried diverged" in words and "Smaller stepsizes may" in words
    assert etd.compare(problem, "td", lambda_=0, radius=5, **settings).best[0].area < 10


def test_no_bit_depends_on_where_the_stretches_end(monkeypatch):
    monkeypatch.setattr(scoring, "_STRETCH_STEPS", 100)  # A batch's runs share out these steps.
    settings = {"stepsize": [0.01, 0.1], "lambda_": 0.5, "steps": 2000, "runs": 6}
    alone, shared = (etd.compare(COLLISION, "etd", threads=k, **settings) for k in (1, 3))
    assert alone.to_dict() == shared.to_dict()


def test_threads_and_executors_change_nothing_and_progress_reaches_the_end():
    settings = {"stepsize": [0.01, 0.1], "lambda_": 0.5, "features": draw, "steps": 50, "runs": 11}
    algorithms, reports = ["etd", own_td], []
    alone = etd.compare(COLLISION, algorithms, threads=1, **settings)
    with ThreadPoolExecutor(2) as pool:
        for where in {"threads": 3}, {"executor": pool}:
            reports.clear()
            report = lambda *x: reports.append(x)  # noqa: E731
            study = etd.compare(COLLISION, algorithms, progress=report, **where, **settings)
            assert study.to_dict() == alone.to_dict()
            assert len(reports) > 2 and reports == sorted(reports)
            assert {in_all for _, in_all in reports} == {reports[-1][0]}
