"""Small problems near the edges where conjectures break, made from a sequence of picks.

Each number comes from a list with the simplest entry first, so lower picks give a simpler problem.
An entry is repeated to make it more likely.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

Pick = Callable[[int], int]
"""Gives a whole number from 0 up to, and not including, its argument."""

_GAMMA = "1/2 9/10 99/100 99/100 0 1 3/4 999/1000"
_LAMBDA = "0 0 0 0 1/2 1 1/4 9/10"
_INTEREST = "1 1 0 0 0 2 1/10 10"
_TARGET = "1 0 1 0 1/2 1/4 1/10 9/10"
_BEHAVIOR = "1/2 1/2 1/4 3/4 1/10 9/10 1/100 99/100"
_FEATURE = "1 2 0 -1 1 2 3 1/2 1 2 -2 3/2 4 10 1/10 11/10"
_REWARD = "0 1 0 -1 0 1 2 10"
_SLIP = "0 0 0 0 0 1/2 1/10 1/100"
"""The chance that an action leads to a second state."""


def edge_keys(pick: Pick, states: int, features: int) -> dict[str, Any]:
    """The keys of a problem with two actions. It need not meet the assumptions."""

    def number(choices: str) -> Fraction:
        entries = choices.split()
        return Fraction(entries[pick(len(entries))])

    def by_state(choices: str) -> list[Fraction]:
        # The picks are made either way, so that changing one does not shift the others' meaning.
        varies, values = pick(2), [number(choices) for _ in range(states)]
        return values if varies else values[:1] * states

    def rate(choices: str) -> Any:
        values = list(map(_written, by_state(choices)))
        return values if len(set(values)) > 1 else values[0]

    def policy(choices: str) -> list[list[int | str]]:
        return [[_written(1 - p), _written(p)] for p in by_state(choices)]

    def records(state: int, action: int) -> list[dict[str, Any]]:
        # With picks of 0, action 0 stays and action 1 goes round a cycle.
        moves, shift, other = pick(2), pick(states), pick(states)
        to, slip = (state + action + moves * shift) % states, number(_SLIP)
        reward = {"reward": _written(paid)} if (paid := number(_REWARD)) else {}
        record = {"from": state, "action": action}
        if not slip or other == to:
            return [record | {"to": to} | reward]
        chances = (to, 1 - slip), (other, slip)
        return [record | {"to": each, "p": _written(p)} | reward for each, p in chances]

    keys = {
        "name": "Counterexample",
        "gamma": rate(_GAMMA),
        "lambda": rate(_LAMBDA),
        "interest": rate(_INTEREST) or 1,
        "features": [[_written(number(_FEATURE)) for _ in range(features)] for _ in range(states)],
        "target": policy(_TARGET),
        "behavior": policy(_BEHAVIOR),
    }
    steps = [x for state in range(states) for action in (0, 1) for x in records(state, action)]
    return keys | {"states": states, "actions": 2, "transitions": steps}


def _written(value: Fraction) -> int | str:
    return value.numerator if value.denominator == 1 else str(value)
