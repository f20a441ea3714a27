"""Bad input is refused with the key, the place, what came and what was expected."""

import numpy as np
import pytest

from etdtheory import Problem
from tests.problem.samples import RECORDS, SHARED, P, chain, records, refusal

MOVES = RECORDS["transitions"]


def first_move(**fields):
    return {"transitions": [MOVES[0] | fields, *MOVES[1:]]}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"gama": 1}, ["'gama'", "Did you mean 'gamma'"]),
        ({"Gamma": 1}, ["'gamma' and 'Gamma'"]),
        ({"gamma": None}, ["lacks `gamma`"]),
        ({"gamma": [0.5, 1.5]}, ["gamma, state 'b'", "1.5", "0 to 1"]),
        ({"gamma": [0.5]}, ["gamma", "1 entr", "expected 2"]),
        ({"gamma": {"a": 0.5}}, ["gamma", "state 'b' is missing"]),
        ({"gamma": {"a": 0.5, "bb": 1}}, ["'bb'", "Did you mean 'b'"]),
        ({"gamma": True}, ["gamma", "True", "a number"]),
        ({"gamma": "0,9"}, ["gamma", "point"]),
        ({"lambda": float("nan")}, ["lambda", "nan", "finite"]),
        ({"lambda": "1/0"}, ["lambda", "divides by 0"]),
        ({"interest": 0}, ["interest", "0 in every state"]),
        ({"interest": [1, -1]}, ["interest, state 'b'", "-1"]),
        ({"features": [[1, 0], [1]]}, ["features, state 'b'", "expected 2"]),
        ({"features": [[1], [np.inf]]}, ["features, state 'b'", "inf"]),
        ({"features": [[1], [10**400]]}, ["features, state 'b'", "finite"]),
        ({"features": [[], []]}, ["features"]),
        ({"features": np.ones((3, 2))}, ["features", "(3, 2)", "expected 2 rows"]),
        ({"features": np.ones((2, 1), complex)}, ["features", "a number"]),
        ({"features": "table"}, ["features", "tabular"]),
        ({"theta0": [1, 2, 3]}, ["theta0", "3 entries", "expected 2"]),
        ({"target": [[1.5, -0.5], [0, 1]]}, ["target, state 'a'", "-0.5"]),
        ({"target": [[0, 0], [0, 1]]}, ["target, state 'a'", "sum to 0"]),
        ({"start": {"a": 0.5}}, ["start", "0.5"]),
        ({"states": ["a", "b", "a"]}, ["'a' appears twice"]),
        ({"states": ["a", "b", "c"], "gamma": 1, "features": "tabular", "target": [1, 0]}, ["'c'"]),
        ({"P": P}, ["`transitions` and `P`"]),
        ({"R": 1}, ["`R` does not go with `transitions`"]),
        ({"format": 3}, ["format", "later release"]),
        ({"name": 3}, ["name", "text"]),
        ({"transitions": MOVES[1:]}, ["target, state 'a'", "action 'stay'"]),
        (first_move(to="c"), ["record 1", "`to`", "no state 'c'"]),
        (first_move(to=None), ["record 1", "`to` is missing"]),
        (first_move(rewrd=1), ["record 1", "Did you mean 'reward'"]),
        (first_move(p=0.5), ["state 'a', action 'stay'", "0.5"]),
        (first_move(reward_sd=-1), ["record 1", "reward_sd", "-1"]),
        (first_move(terminated="no"), ["record 1", "true or false"]),
        (first_move(terminated=True), ["needs `start`"]),
    ],
)
def test_messages(changes, words):
    message = refusal(records, **changes)
    assert all(word in message for word in words), message


def test_transposed_matrices_are_recognised():
    assert "columns sum to 1" in refusal(chain, [[0.9, 0.5], [0.1, 0.5]])
    rng = np.random.default_rng(0)
    proper = rng.dirichlet(np.ones(3), (3, 2))
    keys = SHARED | {"target": [1, 0], "gamma": 0.9, "features": "tabular"}
    message = refusal(Problem.from_arrays, proper.swapaxes(0, 1), 0, **keys)
    assert "swapped" in message and 'layout = "action-first"' in message
    assert "swapped" in refusal(Problem.from_arrays, proper, 0, layout="action-first", **keys)
    assert "transposed" in refusal(Problem.from_arrays, proper.swapaxes(0, 2), 0, **keys)


def test_users_text_is_escaped_in_messages():
    message = refusal(records, **first_move(to="\x1b[2J" + "x" * 10_000))
    assert "\x1b" not in message and len(message) < 300
