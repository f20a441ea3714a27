import json

import pytest

import etdtheory as etd
from etdtheory.problem import plain_keys
from tests.random_problems import random_problem

WITH_DROPPED = {
    "P": [[[0, 1, 0, 0], [0, 0, 1, 0]], [[1, 0, 0, 0]] * 2, [[0] * 4] * 2, [[1, 0, 0, 0]] * 2],
    "R": 1,
    "terminal": [2],
    "start": 0,
    "target": [0, 1],
    "behavior": "uniform",
    "features": [[1], [2], [3], [4]],
    "gamma": [1, 0.5, 1, 0.25],
}
PROBLEMS = [
    *map(etd.load, etd.examples()),
    random_problem(0, sparse=True),
    random_problem(1, start=2, unreached="keep"),
    etd.Problem.from_keys(WITH_DROPPED),
]


@pytest.mark.parametrize("pairs", [False, True])
@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda problem: problem.name)
def test_plain_keys_load_back_as_the_same_problem(problem, pairs):
    problem = problem.action_values() if pairs else problem
    back = etd.Problem.from_keys(json.loads(json.dumps(plain_keys(problem))))
    if problem.parameters:
        assert all(name in " ".join(back.notes) for name in problem.parameters)
        vars(back).update(parameters=problem.parameters, notes=problem.notes)
    assert back == problem
