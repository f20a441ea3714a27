"""Labels say what is drawn, and none covers another."""

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.display.figures import style
from etdtheory.display.figures.states import fits, weights


@pytest.mark.parametrize("draw", [weights, fits])
def test_a_legend_stays_below_long_names_that_can_be_told_apart(draw):
    chain = np.full((5, 5), 0.2)
    keys = {"target_chain": chain, "behavior_chain": chain, "R": [1, 0, 0, 2, 1], "gamma": 0.5}
    names = [f"WAREHOUSE WEST WING, ROOM {k}" for k in range(5)]
    problem = etd.Problem.from_keys(keys | {"states": names, "features": "tabular"})
    draw(ax := style.axes(style.blank()), etd.analyze(problem))
    ax.figure.draw_without_rendering()
    assert ax.get_legend().get_window_extent().y1 < ax.xaxis.get_tightbbox().y0
    assert len({label.get_text() for label in ax.get_xticklabels()}) == 5


def test_the_time_axis_counts_the_restarts_of_episodes():
    """An episode lasts 2 steps on average, and its restart makes 3."""
    table = {0: {0: [(0.5, 0, 1, False), (0.5, 0, 1, True)]}}
    episodic = etd.analyze(etd.Problem.from_gymnasium(table, start=0, gamma=1))
    label = episodic.limit_set(5).plot(style.blank()).get_xlabel()
    assert label.endswith("(1.5 × the sum of the stepsizes)")
    label = etd.analyze(etd.load("two-state")).limit_set(5).plot(style.blank()).get_xlabel()
    assert label.endswith("(the sum of the stepsizes)")


@pytest.mark.parametrize(
    "result",
    [
        lambda problem, own: etd.analyze(problem, own),
        lambda problem, own: etd.analyze(problem, own).limit_set(),
        lambda problem, own: etd.verify(problem, algorithm=own, budget=1e5),
        lambda problem, own: etd.truncation(problem, K=[1], algorithm=own),
        lambda problem, own: etd.truncation(problem, K=[1], algorithm=own).points[0],
    ],
)
def test_the_name_of_a_users_algorithm_is_no_formula(result):
    figure = result(etd.load("five-state"), etd.Algorithm(r"$\mine$")).plot().figure
    figure.draw_without_rendering()
    assert any(r"\$\mine\$" in ax.get_title("left") for ax in figure.axes)
