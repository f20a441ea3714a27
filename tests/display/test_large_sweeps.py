"""A sweep's table has the errors, and a large one's table and figure summarise."""

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.formatting import estimate

PROBLEM = etd.load("interest")
SIZE = {"steps": 200, "runs": 3, "record": 3}


def errors_of(runs):
    return etd.analyze(PROBLEM).value_error(runs.average, norm="interest")


def test_a_small_sweep_has_an_error_for_each_setting():
    sweep = etd.sweep(PROBLEM, stepsize=[0.01, 0.1], **SIZE)
    for errors in map(errors_of, sweep):
        assert estimate(errors.mean(), errors.std(ddof=1) / np.sqrt(3)) in str(sweep)


def test_a_large_sweep_gives_the_best_stepsize_of_each_and_draws_them_all():
    stepsizes = [2.0**-k for k in range(-3, 9)]
    sweep = etd.sweep(PROBLEM, algorithm=["td", "etd"], stepsize=stepsizes, **SIZE)
    rows = [line.split("  ")[1] for line in str(sweep).splitlines() if ", α = " in line[:20]]
    lines = {line.get_label(): line for line in sweep.plot().lines}
    for half in sweep[:12], sweep[12:]:
        means = [errors_of(runs).mean() for runs in half]
        label = half[0].settings.label
        assert f"{label}, α = {stepsizes[np.nanargmin(means)]:g}" in rows[:2]
        assert lines[label].get_ydata()[:6] == pytest.approx(means[::-1][:6])


def test_the_figure_crosses_the_settings_that_the_text_counts_as_diverged():
    sweep = etd.sweep(PROBLEM, stepsize=np.geomspace(0.1, 1e12, 30), **SIZE)
    lost = [runs.settings.stepsize for runs in sweep if runs.diverged.any()]
    # In some others, θ is finite and its squares are not.
    assert 0 < len(lost) < sum(not np.isfinite(errors_of(runs)).all() for runs in sweep)
    crosses = [line for line in sweep.plot().lines if line.get_marker() == "x"]
    assert [alpha for line in crosses for alpha in line.get_xdata()] == lost
    assert f"Runs diverged in {len(lost)} settings." in " ".join(str(sweep).split())


def test_the_best_settings_stay_in_the_panel_when_most_blow_up():
    sweep = etd.sweep(PROBLEM, stepsize=np.geomspace(0.1, 1e3, 30), **SIZE)
    errors, (low, high) = [errors_of(runs).mean() for runs in sweep], sweep.plot().get_ylim()
    assert np.median(errors) > 1e20 and low < min(errors) < high < 1e6


def test_a_large_sweep_with_one_stepsize_draws_its_best_curves():
    sweep = etd.sweep(PROBLEM, lambda_=[k / 25 for k in range(25)], stepsize=0.1, **SIZE)
    ax, best = sweep.plot(), min(sweep, key=lambda runs: errors_of(runs).mean())
    assert "The 12 best of 25" in ax.get_title("left")
    assert ax.lines[0].get_label() == f"λ = {best.settings.lambda_:g}"


def test_without_true_values_a_large_sweep_lists_its_first_settings():
    problem = etd.load("two-state").replace(gamma=1)
    text = str(etd.sweep(problem, stepsize=np.linspace(0.01, 0.1, 30), **SIZE))
    assert "11 more" in text and "root mean square" not in text
