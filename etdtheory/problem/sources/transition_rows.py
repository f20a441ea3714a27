"""A file's rows of transitions, which are either a model's table or a log of what happened."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import plain_spelling
from etdtheory.problem.sources.estimation import estimated_keys
from etdtheory.problem.sources.resets import jumps_in
from etdtheory.problem.values.draft import defaults
from etdtheory.problem.values.forms.record_names import distinct_numbers
from etdtheory.problem.values.numbers.typed import read_flag

Columns = Mapping[str, Any]
_NEEDS_P = (
    "some state and action has several rows, and there is no column `p`. If this is a table of "
    "transitions, add their probabilities. If it is a log of what happened, set log = true."
)


def is_log(columns: Columns, stated: Any) -> bool:
    """Unless `log` is stated, a log has no probabilities, and meets some choice more than once."""
    if stated is not None and read_flag("log", stated):
        return True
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
    """`given` may hold `log`, and `untried` and `autoreset`, as for `Problem.from_transitions`."""
    if "to" not in columns or "p" in columns or "reward_sd" in columns:
        raise ProblemError(
            _NEEDS_P if "log" not in given else "a log has `to`, and no `p` or `reward_sd`."
        )
    size, keys = len(columns["from"]), dict(given)
    state, following = (np.asarray(columns[x]) for x in ("from", "to"))
    if state.dtype.kind != following.dtype.kind:
        state, following = state.astype(str), following.astype(str)
    flags = {name: columns.get(name, np.zeros(size, bool)) for name in ("terminated", "truncated")}
    log = {
        "states": state,
        "actions": columns.get("action", np.zeros(size, dtype=np.int64)),
        "rewards": columns.get("reward", np.zeros(size)),
        "next_states": following,
        **flags,
    }
    if not read_flag("log", keys.pop("log", False)):
        in_time = jumps_in(state, following, flags["terminated"] | flags["truncated"]) is not None
        if not (in_time and _repeats(columns, "from", "action", "to")):
            raise ProblemError(_NEEDS_P)
    untried, autoreset = keys.pop("untried", "refuse"), keys.pop("autoreset", None)
    autoreset = None if autoreset is None else read_flag("autoreset", autoreset)
    present = {plain_spelling(key) for key, value in keys.items() if value is not None}
    filled = defaults({"target", "features"} - present)
    return estimated_keys(log, filled | keys, untried=untried, autoreset=autoreset)
