"""What all of the simulator's results have in common."""

import pickle

import pytest

import etdtheory as etd
from etdtheory.display.figures import style
from tests.simulator.problems import two_steps

# Functions cannot be pickled, and must not be kept.
PROBLEM = two_steps(features=lambda state: [1, state == "a"], interest=lambda state: 2)
MAKERS = {
    "runs": lambda: etd.simulate(PROBLEM, stepsize=0.1, steps=9, beta=lambda state: 0.5),
    "sweep": lambda: etd.sweep(PROBLEM, stepsize=["1/(t+9)", "0.1/k for 2*k steps"], steps=9),
    "trajectory": lambda: etd.sample(PROBLEM, 9),
    "path": lambda: etd.replay(PROBLEM, ["a", "b"], ["go"], stepsize=0.1),
    "least squares": lambda: etd.least_squares(PROBLEM, steps=9),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_a_result_pickles_after_it_was_used(kind):
    result = MAKERS[kind]()
    text, data = str(result), result.to_dict()
    copy = pickle.loads(pickle.dumps(result))
    assert (str(copy), copy.to_dict()) == (text, data)


def test_unpickled_runs_are_still_frozen():
    assert not pickle.loads(pickle.dumps(MAKERS["runs"]())).theta.flags.writeable


@pytest.mark.parametrize("kind", MAKERS)
def test_an_unnamed_problem_leaves_no_gap(kind):
    assert PROBLEM.name == ""
    first = str(MAKERS[kind]())[0]
    assert first.isdigit() or first.isupper()


def test_an_unnamed_problem_leaves_no_gap_in_the_figure():
    ax = MAKERS["runs"]().plot(style.blank())
    assert (ax.get_title("left") or ax.get_title()).startswith("ETD")


def test_runs_that_are_all_the_same_have_no_standard_error():
    for runs in etd.sweep(etd.load("interest"), stepsize=[0.1, 0.3, 0.7], steps=20, runs=7):
        assert (runs.average == runs.average[0]).all()
        assert not runs.estimate(runs.average)[1].any()
