"""The radius from logged features."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, sparse

import etdtheory as etd
from casestudies.checks.safe_radius_coverage import FAMILIES, ratios
from tests.cli.running import run

RNG = np.random.default_rng(0)
LOG = (RNG.normal(size=(2000, 3)) + 1).round(3)
INTEREST = RNG.integers(0, 4, 2000)


def wandering(memory, rows, seed=0):
    """One Gaussian feature with a mean square of 1, which forgets in about `memory` steps."""
    keep, noise = 1 - 1 / memory, np.random.default_rng(seed).normal(size=rows)
    noise[1:] *= np.sqrt(1 - keep**2)
    return signal.lfilter([1], [1, -keep], noise)


@pytest.mark.parametrize("interest", [None, 7, INTEREST, INTEREST > 1])
def test_the_estimate_is_the_formula(interest):
    i = np.broadcast_to(1 if interest is None else interest, len(LOG))
    sigma = np.linalg.eigvalsh(LOG.T * i @ LOG / len(LOG))[0]
    found = etd.safe_radius(LOG, 0.9, 2, interest)
    assert found.estimate == pytest.approx(20 * np.sqrt(i.mean() / sigma))
    lemma = 2 * np.linalg.norm(LOG, axis=1).max() * i.mean() * 20 / sigma
    assert found.lemma == pytest.approx(lemma * (found.radius / found.estimate) ** 2)
    # 2,000 rows count as two fifths of a log of 5,000.
    assert 1.01 < found.radius / found.estimate * (2 / 5) ** 0.5 < 1.25


def test_a_short_log_of_one_room_covers_the_other():
    # Half of all time is spent where φ = ±1, and half where φ = 0. So σ = 1/2.
    found = etd.safe_radius(np.tile([1, -1], 500), 0, 1)
    assert found.estimate == pytest.approx(1) and found.radius > 2**0.5
    assert "one region" in str(found) and "one region" not in str(etd.safe_radius([1] * 5000, 0, 1))


@pytest.mark.parametrize("form", [pd.DataFrame, sparse.coo_array, np.float32, np.ndarray.tolist])
def test_every_form_of_a_log_gives_the_same(form):
    expected = etd.safe_radius(LOG, 0.9, 1, INTEREST).radius
    assert etd.safe_radius(form(LOG), [0, 0.9], 1, INTEREST).radius == pytest.approx(expected)


def test_many_sparse_features_and_small_integers():
    # By hand: each of 300 indicators, of size 100, is on for one step in 300.
    log = sparse.csr_array(100 * np.eye(300, dtype=np.int8))[np.arange(48_000) % 300]
    found = etd.safe_radius(log, 0, 1)
    assert found.estimate == pytest.approx(300**0.5 / 100) and found.radius < 1.01 * found.estimate


def test_uneven_scales_lose_no_digits():
    small = np.linalg.lstsq(LOG[:, [0, 2]], LOG[:, 1])[1][0] / len(LOG) * 1e-18
    found = etd.safe_radius(LOG * [1e9, 1e-9, 1], 0, 1)
    assert found.estimate == pytest.approx(small**-0.5)


def test_the_allowance_grows_with_the_correlation():
    log = wandering(50, 100_000)
    ordered, shuffled = (etd.safe_radius(x, 0, 1) for x in (log, RNG.permutation(log)))
    assert ordered.estimate == pytest.approx(shuffled.estimate)
    assert ordered.radius / ordered.estimate - 1 > 3 * (shuffled.radius / shuffled.estimate - 1)


def test_it_covers_a_continuous_correlated_log():
    found = [etd.safe_radius(wandering(20, 20_000, seed), 0, 1) for seed in range(100)]
    assert min(each.radius for each in found) > 1 > np.quantile([x.estimate for x in found], 0.3)


@pytest.mark.parametrize("family", FAMILIES)
def test_it_is_a_little_above_the_bound_of_the_true_model(family):
    ((radius, _),) = ratios(0, family, [10**6])
    assert 1 < radius < 1.25


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"features": LOG[:50]}, "too short. It has 50 rows"),
        ({"features": LOG.T}, "transposed"),
        ({"features": wandering(1000, 5000)}, "how slowly it mixes"),
        ({"features": np.c_[LOG, np.arange(2000)]}, "counts steps"),
        ({"features": np.c_[LOG, np.arange(2000) % 700 == 5]}, "so seldom"),
        ({"features": np.c_[LOG, LOG[:, 0] - LOG[:, 2]]}, "dependent.*0, 2, 3"),
        ({"features": np.float32(np.c_[LOG, LOG[:, 0] / 3])}, "dependent"),
        ({"features": np.c_[LOG, INTEREST == 0], "interest": INTEREST}, "dependent.*: 3"),
        ({"features": np.r_[LOG, [[1, np.nan, 1]]]}, "row 2,001"),
        ({"features": np.ma.masked_greater(LOG, 3)}, "finite"),
        ({"features": [[1, 2], [3]]}, "a table of numbers"),
        ({"features": LOG + 1j}, "a table of numbers"),
        ({"interest": np.arange(2000) % 300 == 0}, "a few stretches"),
        ({"gamma": 1}, "gamma: got 1"),
        ({"gamma": -0.1}, "gamma"),
        ({"gamma": None}, "gamma"),
        ({"reward_bound": -1}, "reward_bound"),
        ({"interest": -INTEREST}, "interest"),
        ({"interest": [1, 2]}, "interest"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(etd.ProblemError, match=message):
        etd.safe_radius(**{"features": LOG, "gamma": 0.9, "reward_bound": 1} | changes)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("log.npy", LOG)
    np.savetxt("interest.txt", INTEREST)
    sparse.save_npz("log.npz", sparse.csr_array(LOG))
    pd.DataFrame(LOG, columns=["a", "b", "c"]).to_csv("log.csv")


@pytest.mark.parametrize("name", ["log.npy", "log.npz", "log.csv"])
def test_the_command(files, name):
    line = f"radius --log {name} --set gamma=9/10 --reward-bound 2 --set interest=interest.txt"
    found = run(*line.split(), "--json").json
    assert found["radius"] == pytest.approx(etd.safe_radius(LOG, 0.9, 2, INTEREST).radius)
    assert found["proven"] is False and run(*line.split()).out.startswith("Estimate:")


def test_the_figure():
    assert etd.safe_radius(LOG, 0.9, 1).plot().get_xlabel() == "step"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("", "--set gamma"),
        ("--set gamma=0.9 five-state", "no model"),
        ("--set gamma=0.9 --algorithm td", "not for TD(λ)"),
        ("--set gamma=0.9 --beta 0.5", "not for ETD(λ,β)"),
        ("--set gama=0.9", "gamma or interest"),
    ],
)
def test_the_command_refuses(files, more, message):
    done = run(*f"radius --log log.npy --reward-bound 1 {more}".split())
    assert (done.status, done.out) == (2, "") and message in done.err
