"""A CSV file with a row for each transition, which is a model's table or a log of what happened.

The rows lie under a header, and any lines above the header are titles.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from etdtheory.algebra.groups import Indices
from etdtheory.errors import ProblemError
from etdtheory.problem.arguments import read_flag
from etdtheory.problem.files.columns import NUMBER, REMARKS, Body
from etdtheory.problem.files.lines import Lines, filled
from etdtheory.problem.messages import plain_spelling, spelt
from etdtheory.problem.sources.estimation import estimated_keys
from etdtheory.problem.sources.resets import Seams
from etdtheory.problem.values.draft import defaults
from etdtheory.problem.values.forms.records import FIELDS, SPELLINGS, listed
from etdtheory.problem.values.mdp import Mask
from etdtheory.problem.values.names import name_in
from etdtheory.problem.values.parsed import Coded, Parsed, spread

_COLUMNS = (*FIELDS, "truncated")
_COUNTERS = ("", "unnamed:_0", "index", "episode", "step", "t", "time", "timestep")
"""These columns only count rows, episodes or steps."""
_NO_STATE = ("", "nan", "NaN", "NA", "None", "null")
Columns = Mapping[str, Any]
_NEEDS_P = (
    "some state and action has several rows, and there is no column `p`. If this is a table of "
    "transitions, add their probabilities. If it is a log of what happened, set log = true."
)


def read_transitions(data: bytes) -> dict[str, Any]:
    """The columns by field: those of a record, and `truncated` if it is a log that has one."""
    lines = Lines(data)
    header, first = _header(lines)
    if first == len(lines.head):
        raise ProblemError("it has no rows below its header.")
    body = Body(lines, first, len(header))
    headings = _fields(header)
    for k in range(1, len(header)):
        if not headings[k] and any(body.coded(k)[0]):
            raise ProblemError(f"column {k + 1} has no heading. Name it, or delete it.")
    used = [k for k, heading in enumerate(headings) if heading not in (*_COUNTERS, *REMARKS)]
    fields = spelt("the header", [header[k] for k in used], _COLUMNS, SPELLINGS)
    position = dict(zip(fields, used, strict=True))

    numeric = [field for field in ("p", "reward", "reward_sd") if field in position]
    read = body.numbers([position[field] for field in numeric])
    columns: dict[str, Any] = dict(zip(numeric, read, strict=True))
    for field in position.keys() & {"terminated", "truncated"}:
        columns[field] = _flags(body, position[field])
    for field in position.keys() & {"from", "action"}:
        columns[field] = _names(body, position[field])
    if "to" in position:
        columns["to"] = _names(body, position["to"], columns.get("terminated"), columns["from"])
    return Parsed({field: columns[field] for field in fields})


def _fields(row: list[str]) -> list[str]:
    return [SPELLINGS.get(name, name) for name in map(plain_spelling, row)]


def _is_header(row: list[str]) -> bool:
    fields = set(_fields(row))
    return "from" in fields and not fields.isdisjoint(("to", "terminated"))


def _header(lines: Lines) -> tuple[list[str], int]:
    """The first line that names the states' columns, and the position of the next line."""
    for position, row in enumerate(map(lines.cells, lines.head)):
        if _is_header(row):
            return row[: filled(row)], position + 1
        if sum(bool(NUMBER.fullmatch(cell)) for cell in row) > 1:
            break
    # NumPy's savetxt writes its header as a comment.
    for comment in reversed(lines.comments[:20]):
        row = lines.cells(comment.strip().lstrip("# ") or "-")
        if _is_header(row):
            return row[: filled(row)], 0
    raise ProblemError(
        "as a problem, a CSV file has a row for each transition, under a header such as "
        "from,action,to,p,reward. A policy or features go in --target, --behavior or --features."
    )


def _flags(body: Body, column: int) -> Mask:
    numbers = body.quick(column)
    if numbers is not None and ((numbers == 0) | (numbers == 1)).all():
        return numbers == 1
    flags, codes = body.read(column, lambda cell: read_flag("", name_in(cell or "0")))
    return np.array(flags)[codes]


def _names(
    body: Body, column: int, ended: Mask | None = None, own: Any = None
) -> Indices | list[object]:
    """States or actions, as an array if all are whole numbers.

    Where an episode has `ended` and no next state is named, the row's `own` state stands in.
    """
    if (whole := body.whole_numbers(column)) is not None:
        return whole
    distinct, codes = body.read(column, name_in)
    gaps = [k for k, name in enumerate(distinct) if name in _NO_STATE]
    if not gaps and str in map(type, distinct):
        return Coded(distinct, codes)
    names = spread(distinct, codes)
    for row in np.flatnonzero(np.isin(codes, gaps)).tolist():
        if ended is not None and ended[row]:
            names[row] = own[row]
        elif names[row] == "":
            raise ProblemError(f"{body.place(row, column)} is empty, expected a name.")
    return names if any(isinstance(name, str) for name in names) else np.array(names, np.int64)


def looks_like_log(columns: Columns) -> bool:
    """A log has no probabilities, and meets some choice more than once."""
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
            keys[key] = listed(np.concatenate(found))
    return keys


def keys_of_log(columns: Columns, given: Mapping[str, Any], stated: bool) -> dict[str, Any]:
    """Unless the user has `stated` that the rows are a log, they must be in order of time.

    `given` may hold `untried` and `autoreset`, as for `Problem.from_transitions`.
    """
    if "to" not in columns or "p" in columns or "reward_sd" in columns:
        raise ProblemError("a log has `to`, and no `p` or `reward_sd`." if stated else _NEEDS_P)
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
    if not stated:
        in_time = Seams.of(state, following, flags["terminated"] | flags["truncated"]).in_order
        if not (in_time and _repeats(columns, "from", "action", "to")):
            raise ProblemError(_NEEDS_P)
    untried, autoreset = keys.pop("untried", "refuse"), keys.pop("autoreset", None)
    autoreset = None if autoreset is None else read_flag("autoreset", autoreset)
    present = {plain_spelling(key) for key, value in keys.items() if value is not None}
    filled = defaults({"target", "features"} - present)
    return estimated_keys(log, filled | keys, untried=untried, autoreset=autoreset)
