"""A file's rows of transitions, which are either a model's table or a log of what happened."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import plain_spelling, unexpected
from etdtheory.problem.sources.estimation import estimated_keys
from etdtheory.problem.values.draft import defaults
from etdtheory.problem.values.forms.record_names import distinct_numbers

Columns = Mapping[str, Any]


def is_log(columns: Columns) -> bool:
    """A log has no probabilities, and meets some state and action more than once."""
    if "p" in columns or "to" not in columns:
        return False
    return "truncated" in columns or _repeats(columns, "from", "action")


def _repeats(columns: Columns, *fields: str) -> bool:
    """Whether two rows agree in all of these fields."""
    from pandas import DataFrame

    chosen = {field: columns[field] for field in fields if field in columns}
    return bool(DataFrame(chosen, copy=False).duplicated().any())


def keys_of_table(columns: Columns) -> dict[str, Any]:
    """States and actions that are whole numbers go in their own order."""
    keys = {"transitions": columns, **defaults()}
    for key, fields in (("states", ("from", "to")), ("actions", ("action",))):
        found = [columns[field] for field in fields if field in columns]
        if found and all(isinstance(column, np.ndarray) for column in found):
            numbers = distinct_numbers(np.concatenate(found))
            counted = numbers[0] == 0 and numbers[-1] == len(numbers) - 1
            keys[key] = len(numbers) if counted else numbers
    return keys


def keys_of_log(columns: Columns, given: Mapping[str, Any]) -> dict[str, Any]:
    """`given` may hold `untried` and `autoreset`, as for `Problem.from_transitions`."""
    size, keys = len(columns["from"]), dict(given)
    state, following = (np.asarray(columns[x]) for x in ("from", "to"))
    if state.dtype.kind != following.dtype.kind:
        state, following = state.astype(str), following.astype(str)
    log = {
        "states": state,
        "actions": columns.get("action", np.zeros(size, dtype=np.int64)),
        "rewards": columns.get("reward", np.zeros(size)),
        "next_states": following,
        "terminated": columns.get("terminated"),
        "truncated": columns.get("truncated"),
    }
    ended = np.zeros(size, dtype=bool)
    for flags in (columns.get("terminated"), columns.get("truncated")):
        ended = ended if flags is None else ended | flags
    jumped = (state[1:] != following[:-1]) & ~ended[:-1]
    stated = str(keys.pop("log", "")).lower() in ("true", "yes")
    in_time = 4 * jumped.sum() <= (~ended[:-1]).sum() and _repeats(columns, "from", "action", "to")
    if "reward_sd" in columns or not (stated or in_time):
        raise ProblemError(
            "some state and action has several rows, and there is no column `p`. If this is a "
            "table of transitions, add their probabilities. If it is a log of what happened, "
            "set log = true."
        )
    untried, autoreset = keys.pop("untried", "refuse"), keys.pop("autoreset", None)
    if isinstance(autoreset, str):
        if autoreset.lower() not in ("true", "false"):
            raise unexpected("autoreset", autoreset, "true or false")
        autoreset = autoreset.lower() == "true"
    present = {plain_spelling(key) for key, value in keys.items() if value is not None}
    filled = defaults({"target", "features"} - present)
    return estimated_keys(log, filled | keys, untried=untried, autoreset=autoreset)
