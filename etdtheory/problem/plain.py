"""A problem's keys in one plain form, which a short program can read without this package."""

from typing import Any

import numpy as np

from etdtheory.algebra.numbers import Numbers
from etdtheory.problem import limits
from etdtheory.problem.checking.check import own_mdp
from etdtheory.problem.checking.episodes import visited_states
from etdtheory.problem.model import Problem
from etdtheory.problem.values.mdp import Mdp


def plain_keys(problem: Problem) -> dict[str, Any]:
    """Keys that load back as this problem, with records, full tables and fractions in text.

    Parameters are replaced by their values, which a note states. Dropped states stay, with features
    of 0.

    >>> import etdtheory as etd
    >>> keys = plain_keys(etd.load("two-state"))
    >>> keys["gamma"], keys["transitions"][1]
    ('9/10', {'from': 'first', 'action': 'right', 'to': 'second', 'p': '1', 'reward': '0'})
    """
    own = own_mdp(problem.draft)
    settled = [f"The parameter {name} was {x.value}." for name, x in problem.parameters.items()]
    choices = own.choice_state, own.choice_action
    shape = own.n_states, len(own.actions)
    features, rows = problem.features, len(problem.dynamics.states)
    kept = np.arange(rows) if problem.kept is None else problem.kept
    places = kept[features.entry_rows], features.columns
    keys = {
        "format": limits.FORMAT,
        "name": problem.name,
        "description": problem.description,
        "notes": [*problem.notes, *settled],
        "states": list(own.states),
        "actions": list(own.actions),
        "transitions": _records(own),
        "target": _table(shape, choices, own.target),
        "behavior": _table(shape, choices, own.behavior),
        "gamma": _one_or_each(own.gamma),
        "lambda": _one_or_each(own.lambda_),
        "interest": _one_or_each(own.interest),
        "features": _table((rows, problem.n_features), places, features.values),
        "theta0": _texts(problem.theta0),
    }
    if own.start is not None:
        keys["start"] = _texts(own.start)
        keep = problem.draft.get("unreached", "").lower() == "keep"
        if visited_states(own, keep) is None:
            keys["unreached"] = "keep"
    if problem.dynamics.states.kind == "pair":
        keys["values"] = "action"
    return {key: value for key, value in keys.items() if value or key == "name"}


def _records(own: Mdp) -> list[dict[str, Any]]:
    states, actions = list(own.states), list(own.actions)
    places = own.outcome_state, own.choice_action[own.outcome_choice], own.successor
    numbers = map(_texts, (own.probability, own.reward, own.reward_sd))
    return [
        {"from": states[state], "action": actions[action]}
        | ({"terminated": True} if successor == len(states) else {"to": states[successor]})
        | {"p": p, "reward": reward}
        | ({} if sd == "0" else {"reward_sd": sd})
        for state, action, successor, p, reward, sd in zip(*places, *numbers, strict=True)
    ]


def _texts(numbers: Numbers) -> list[str]:
    return list(map(str, numbers.exact()))


def _one_or_each(numbers: Numbers) -> str | list[str]:
    texts = _texts(numbers)
    return texts[0] if len(set(texts)) == 1 else texts


def _table(shape: tuple[int, int], places: Any, numbers: Numbers) -> list[list[str]]:
    table = np.full(shape, "0", dtype=object)
    table[places] = _texts(numbers)
    return table.tolist()
