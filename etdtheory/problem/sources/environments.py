"""Gymnasium environments that have a transition table, such as FrozenLake and Taxi.

The table is `env.unwrapped.P`: by state and action, a list of (probability, next state, reward,
terminated).
"""

import json
import warnings
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import shown, unexpected, with_known_keys
from etdtheory.problem.values.draft import DEFAULTS, KEYS
from etdtheory.problem.values.numbers.typed import read_number

_HARMLESS_WRAPPERS = {
    *("TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "Autoreset", "ObservationWrapper"),
    *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
}


def keys_by_name(name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of `gymnasium.make(name, **arguments)`. Arguments may be text, as typed."""
    try:
        import gymnasium
    except ImportError:
        raise ProblemError(
            "gym: problems need Gymnasium. Install it with: pip install gymnasium"
        ) from None
    values = {key: _argument(key, value) for key, value in arguments.items()}
    try:
        with warnings.catch_warnings(action="ignore"):
            env = gymnasium.make(name, **values)
    except Exception as error:  # An environment may raise anything at an argument that it dislikes.
        reason = repr(f"{type(error).__name__}: {error}")[1:-1][:400]
        raise ProblemError(f"Gymnasium cannot make {shown(name)}. {reason}") from None
    with closing(env):
        return environment_keys(env)


def _argument(key: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    # As text, "false" would count as true.
    words = {"true": True, "yes": True, "false": False, "no": False, "none": None}
    if value.strip().lower() in words:
        return words[value.strip().lower()]
    try:
        return json.loads(value.replace("'", '"').replace("(", "[").replace(")", "]"))
    except (ValueError, RecursionError):
        pass
    try:
        return read_number(key, value)
    except ProblemError:
        if key.startswith("is_"):
            raise unexpected(key, value, "true or false") from None
        return value


def environment_keys(env: Any) -> dict[str, Any]:
    """The dynamics and the start, with uniform policies and tabular features until others come."""
    if isinstance(env, str):
        return keys_by_name(env, {})
    base = getattr(env, "unwrapped", env)
    name = getattr(getattr(env, "spec", None), "id", type(base).__name__)
    table = getattr(base, "P", None)
    if not isinstance(table, Mapping | list | tuple) or not table:
        raise ProblemError(
            f"{name} has no transition table `P`. Log its transitions, and use "
            "Problem.from_transitions."
        )
    _check_table_is_the_truth(name, env, base)
    try:
        rows = [
            (state, action, p, following, reward, terminated)
            for state, choices in _items(table)
            for action, outcomes in _items(choices)
            for p, following, reward, terminated in outcomes
        ]
        fields = ("from", "action", "p", "to", "reward", "terminated")
        columns = {field: _column([row[k] for row in rows]) for k, field in enumerate(fields)}
        states = sorted(state for state, _ in _items(table))
    except (TypeError, ValueError):
        raise ProblemError(
            f"{name}: expected P[state][action] to list (probability, next state, reward, "
            "terminated)."
        ) from None
    return {
        "name": name,
        "states": len(states) if states == list(range(len(states))) else states,
        "transitions": columns,
        "start": getattr(base, "initial_state_distrib", None),
        **{key: value for key, (value, _) in DEFAULTS.items()},
        "notes": [note for _, note in DEFAULTS.values()],
    }


def require_gamma(*changes: Mapping[str, Any]) -> None:
    given = (with_known_keys("The problem", keys, KEYS) for keys in changes)
    if all(keys.get("gamma") is None for keys in given):
        raise ProblemError(
            "A Gymnasium environment has no discount. Give one: --set gamma=0.99 on the command "
            "line, or gamma=0.99 in Python."
        )


def _items(table: Any) -> Any:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _column(values: list[Any]) -> Any:
    """An array, unless that would change a number's type and so its reading."""
    kinds = {np.dtype(kind) for kind in set(map(type, values))}
    plain = all(kind.kind in "biu" or kind == np.float64 for kind in kinds)
    return np.array(values) if plain else values


def _check_table_is_the_truth(name: str, env: Any, base: Any) -> None:
    if getattr(base, "fickle_passenger", False):
        raise ProblemError(
            f"{name}: a fickle passenger is not in the transition table. Turn fickle_passenger "
            "off, or log transitions and use Problem.from_transitions."
        )
    while env is not base and hasattr(env, "env"):
        if _HARMLESS_WRAPPERS.isdisjoint(kind.__name__ for kind in type(env).__mro__):
            raise ProblemError(
                f"{name}: the wrapper {type(env).__name__} may change actions or rewards, and the "
                "transition table would not show that. Pass env.unwrapped to ignore it."
            )
        env = env.env
