"""An open verdict says what it would take, and following that closes it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.comparison.theorems.measurements import STEP, Curve, Window, rare, vanishing
from etdtheory.comparison.theorems.needed import needed
from etdtheory.display.views.support import _by_trend
from etdtheory.simulator import read_stepsize


def falling(*values, margin=0):
    value = np.array(values)
    return vanishing("", Curve(STEP, np.r_[1, 4], value, value - margin, value + margin), 0.05, [])


def test_an_error_that_halves_at_each_point_needs_four_times_the_steps_for_each_halving():
    """The aim is 0.04, which is a little under the mark."""
    found = needed([falling(0.32, 0.16), falling(0.2, 0.1), falling(0.1, 0.01)], 1000, 100)
    assert found.extrapolated and found.budget == pytest.approx(16_000) and found.steps is None
    assert needed([falling(0.1, 0.01)], 1000, 100) is None


def test_a_wide_interval_narrows_though_the_curve_is_flat():
    assert needed([falling(0.01, 0.01, margin=0.07)], 1000, 100).budget == pytest.approx(4000)


def test_a_chance_that_is_still_1_gives_no_rate():
    found = needed([rare("", STEP, [1, 4], np.ones((100, 2)), [])], 1000, 100)
    assert not found.extrapolated and found.budget == 1000


def test_no_less_is_named_than_reach_asks_for():
    chance = rare("", STEP, [1, 4], np.ones((100, 2)), [])
    chance = replace(chance, window=Window(read_stepsize(0.01), 5, 10))
    found = needed([chance], 1000, 100, least_factor=50)
    assert (found.budget, found.steps, found.stepsize) == (50_000, 500, 0.01 / 50)
    reach = SimpleNamespace(throws_fade=True, log10_stepsize=-53, log10_settling=55)
    said = _by_trend(found, reach)
    assert "α must at least be below 0.0002" in said and "α = 1e-53 and about 1e55 steps" in said


def test_the_budget_that_is_named_is_enough():
    problem = etd.load("five-state")
    short = etd.theorem("2.3", problem, runs=16, budget=4e6)
    assert short.verdict == "inconclusive" and "budget, of about" in short.reason
    assert short.to_dict()["needed"]["budget"] > 4e6
    assert (
        etd.theorem("2.3", problem, runs=16, budget=int(short.needed.budget)).verdict == "supported"
    )


def test_heavy_tails_slow_the_fall_until_truncation_ends_them():
    """With κ = 1.5 a chance halves at each stride, and with κ = 1.25 at every second one."""
    left = np.arange(100)[:, None] < [99, 30]
    chance = replace(rare("", STEP, [1, 4], left, []), window=Window(read_stepsize(0.01), 5, 10))
    light, half, quarter = (needed([chance], 1, 100, index) for index in (np.inf, 1.5, 1.25))
    assert light.budget < half.budget and quarter.budget == pytest.approx(half.budget**2)
    assert half.steps * half.stepsize == pytest.approx(0.1)
    assert needed([chance], 1, 100, 1.25, longest_trace=1e4).stepsize == pytest.approx(1e-4)
