"""Gymnasium environments that have a transition table, such as FrozenLake and Taxi.

The table is `env.unwrapped.P`: by state and action, a list of (probability, next state, reward,
terminated).
"""

import json
import warnings
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem.arguments import read_number
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.sources.trial import doubt_about
from etdtheory.problem.values.draft import defaults
from etdtheory.problem.values.names import is_integer

# Gymnasium's classes whose `step` and `reset` follow the table, or only pass them on.
_TASKS = {"FrozenLakeEnv", "CliffWalkingEnv", "TaxiEnv"}
_FAITHFUL = {
    *("Env", *_TASKS),
    *("Wrapper", "TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "Autoreset"),
    *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
}
_FIELDS = ("from", "action", "p", "to", "reward", "terminated")
_WAYS_OUT = (
    "If the table is the task, pass it bare: Problem.from_gymnasium(env.unwrapped.P, start=…, "
    "gamma=…). If not, log transitions and use Problem.from_transitions."
)


def keys_by_name(name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of `gymnasium.make(name, **arguments)`. Arguments may be text, as typed."""
    try:
        import gymnasium
    except ImportError:
        raise ProblemError(
            "gym: problems need Gymnasium. Install it with: pip install gymnasium"
        ) from None
    values = {k: _argument(k, x) if isinstance(x, str) else x for k, x in arguments.items()}
    try:
        with warnings.catch_warnings(action="ignore"):
            env = gymnasium.make(name, **values)
    except Exception as error:  # An environment may raise anything at an argument that it dislikes.
        reason = repr(f"{type(error).__name__}: {error}")[1:-1][:400]
        raise ProblemError(f"Gymnasium cannot make {shown(name)}. {reason}") from None
    with closing(env):
        return environment_keys(env)


def _argument(key: str, value: str) -> Any:
    # As text, "false" would count as true.
    words = {"true": True, "yes": True, "false": False, "no": False, "none": None}
    if value.strip().lower() in words:
        return words[value.strip().lower()]
    with suppress(ValueError, RecursionError):
        return json.loads(value.replace("'", '"').replace("(", "[").replace(")", "]"))
    try:
        return read_number(key, value)
    except ProblemError:
        if key.startswith("is_"):
            raise unexpected(key, value, "true or false") from None
        return value


def environment_keys(env: object) -> dict[str, Any]:
    """The dynamics and the start, with uniform policies and tabular features until others come."""
    if isinstance(env, str):
        return keys_by_name(env, {})
    if isinstance(env, Mapping | list | tuple):
        return _table_keys("The table", env)
    base = getattr(env, "unwrapped", env)
    name = getattr(getattr(env, "spec", None), "id", type(base).__name__)
    table = getattr(base, "P", None)
    if not isinstance(table, Mapping | list | tuple) or not table:
        raise ProblemError(
            f"{name} has no transition table `P`. Log its transitions, and use "
            "Problem.from_transitions."
        )
    if getattr(base, "fickle_passenger", False):
        raise ProblemError(
            f"{name}: a fickle passenger is not in the transition table. Turn fickle_passenger "
            "off, or log transitions and use Problem.from_transitions."
        )
    while env is not base:
        _refuse_own_code(name, "the wrapper", env)
        env = getattr(env, "env", base)
    start = getattr(base, "initial_state_distrib", None)
    keys = _table_keys(name, table)
    patched = not {"step", "reset"}.isdisjoint(getattr(base, "__dict__", ()))
    if patched or any(x.__name__ in _TASKS and _is_gymnasiums(x) for x in type(base).__mro__):
        _refuse_own_code(name, "the environment", base)
    elif _own_methods(base):
        _try(name, base, _rows(table), start)
        keys["notes"].append(
            "Trial runs of the environment agreed with its table. That is a test and no proof, "
            "and every answer is about the table."
        )
    return keys | {"name": name, "start": start}


def _rows(table: object) -> list[tuple[Any, ...]]:
    return [
        (state, action, *_outcome(*outcome))
        for state, choices in _items(table)
        for action, outcomes in _items(choices)
        for outcome in (() if outcomes is None else outcomes)
    ]


def _table_keys(name: str, table: object) -> dict[str, Any]:
    try:
        rows = _rows(table)
        columns = dict(zip(_FIELDS, map(_column, zip(*rows, strict=True)), strict=True))
        # A terminal state may have no entry of its own.
        states = dict.fromkeys([*(s for s, _ in _items(table)), *(row[3] for row in rows)])
        states.pop(None, None)
        actions = dict.fromkeys(row[1] for row in rows)
    except (TypeError, ValueError):
        raise ProblemError(
            f"{name}: expected P[state][action] to list (probability, next state, reward, "
            "terminated)."
        ) from None
    names = {"states": _listed(list(states)), "actions": _listed(list(actions))}
    return {**names, "transitions": columns, **defaults()}


def _outcome(
    p: object, following: object, reward: object, terminated: object = False
) -> tuple[object, ...]:
    return p, following, reward, terminated


def _items(table: Any) -> Any:
    """JSON turns a table's numbers into text, so they are turned back."""
    if not isinstance(table, Mapping):
        return enumerate(() if table is None else table)
    return [(int(k) if isinstance(k, str) and k.isdecimal() else k, x) for k, x in table.items()]


def _listed(names: list[Any]) -> int | list[Any]:
    """Numbers in their own order, and other names in the table's."""
    if not all(map(is_integer, names)):
        return names
    return len(names) if sorted(names) == list(range(len(names))) else sorted(names)


def _column(values: tuple[Any, ...]) -> Any:
    """An array, unless that would change a number's type and so its reading."""
    kinds = set(map(type, values))
    plain = all(issubclass(kind, int | float | np.integer | np.bool_) for kind in kinds)
    return np.array(values) if plain else list(values)


def _try(name: str, env: object, rows: list[tuple[Any, ...]], start: object) -> None:
    """A table and a `step` by one author are meant to agree, but only runs can show it."""
    try:
        doubt = doubt_about(env, rows, start)
    except Exception as error:  # The user's code may raise anything.
        doubt = f"they failed with {shown(error)}"
    if doubt:
        raise ProblemError(f"{name}: trial runs do not confirm its table: {doubt}. {_WAYS_OUT}")


def _refuse_own_code(name: str, what: str, layer: object) -> None:
    for method in _own_methods(layer):
        raise ProblemError(
            f"{name}: {what} {type(layer).__name__} has a `{method}` of its own, which may change "
            f"states, actions or rewards without the transition table showing it. {_WAYS_OUT}"
        )


def _own_methods(layer: object) -> list[str]:
    return [method for method in ("step", "reset") if not _is_faithful(layer, method)]


def _is_faithful(layer: object, method: str) -> bool:
    function = getattr(layer, method, None)
    if function is None:
        return True
    if method in getattr(layer, "__dict__", ()) or not _is_gymnasiums(function):
        return False
    # Flattening writes the state's number as a one-hot vector, in the same order.
    flattens = type(layer).__name__ == "FlattenObservation" and _is_gymnasiums(type(layer))
    return flattens or function.__qualname__.partition(".")[0] in _FAITHFUL


def _is_gymnasiums(code: object) -> bool:
    return str(getattr(code, "__module__", "")).partition(".")[0] in ("gymnasium", "gym")
