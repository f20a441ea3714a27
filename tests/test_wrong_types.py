"""A public function that is given the wrong kind of thing says so, and says what to do."""

import inspect
from pathlib import Path

import pytest

import etdtheory as etd
from etdtheory.theory.dynamics.ode import solve_ode
from tests.problem.samples import refusal

PUBLIC = [x for name in etd.__all__ if inspect.isfunction(x := getattr(etd, name))]
TAKE_A_PROBLEM = [x for x in PUBLIC if "problem" in inspect.signature(x).parameters]
REQUIRED = {"number": "2.1", "over": "lambda", "stepsize": 0.1, "states": [0, 0], "actions": [0]}
PROBLEM = etd.load("two-state")


@pytest.mark.parametrize("function", TAKE_A_PROBLEM, ids=lambda function: function.__name__)
def test_what_stands_in_for_a_problem_is_told_how_to_get_it(function):
    parameters = inspect.signature(function).parameters.values()
    others = {
        x.name: REQUIRED[x.name] for x in parameters if x.name in REQUIRED and x.default is x.empty
    }
    for given, advice in [
        ("five-state", "etd.load('five-state') makes"),
        (Path("mine.toml"), "etd.load('mine.toml') makes"),
        (etd.analyze(PROBLEM), "this Analysis has as its attribute `problem`"),
        ({"gamma": 0.9}, "etd.Problem.from_keys"),
        (None, "expected a Problem"),
    ]:
        assert advice in refusal(function, problem=given, **others)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: etd.load(PROBLEM), "a path or a built-in name"),
        (lambda: etd.load("two-state", settings="gamma=0.5"), "settings: got 'gamma=0.5'"),
        (lambda: etd.load("gym:FrozenLake-v1", env_args="8x8"), "env_args: got '8x8'"),
        (lambda: etd.load_runs(PROBLEM), "expected the name of a file"),
        (lambda: PROBLEM.save(None), "expected the name of a file"),
        (lambda: etd.radius_table(PROBLEM).save(3), "expected the name of a file"),
        (lambda: PROBLEM.symbolic(3), "names: got 3"),
        (lambda: PROBLEM.expand("values"), "expand: got 'values'"),
        (lambda: etd.aggregation([0, 1], sparse="csr"), "sparse: got 'csr'"),
        (lambda: etd.radius_table(PROBLEM, algorithm=3), "algorithm: got 3"),
        (lambda: etd.analyze(PROBLEM).value_error("x"), "theta: got 'x'"),
        (lambda: etd.analyze(PROBLEM).limit_set(1).distance([[1], []]), "thetas: got"),
        (lambda: etd.analyze(PROBLEM).limit_set(1).path(times="x"), "times: got 'x'"),
        (lambda: solve_ode("C", [1], 2, [0], [1]), "C: got 'C'"),
        (lambda: etd.garnet("many"), "states: got 'many'"),
        (lambda: etd.guarantees(PROBLEM, 2), "expected an Analysis"),
        (lambda: etd.Problem.from_transitions([0], [0], [0], [0], discretize=10), "discretize"),
    ],
)
def test_other_arguments_are_named(call, words):
    assert words in refusal(call)
