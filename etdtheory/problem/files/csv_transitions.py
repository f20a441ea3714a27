"""A CSV file with a row for each transition, under a header. Lines above the header are titles."""

from typing import Any

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem.files.delimited import NUMBER, Body, Lines, filled
from etdtheory.problem.messages import plain_spelling, spelt, unexpected
from etdtheory.problem.values.forms.records import FIELDS, SPELLINGS

_COUNTERS = ("", "unnamed:_0", "index", "episode", "step", "t", "time", "timestep")
"""These columns only count rows, episodes or steps."""
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}
_NO_STATE = ("", "nan", "NaN", "NA", "None", "null")


def read_transitions(text: str) -> dict[str, Any]:
    """The columns by field: those of a record, and `truncated` if it is a log that has one."""
    lines = Lines(text)
    header, first = _header(lines)
    used = [k for k, name in enumerate(header) if plain_spelling(name) not in _COUNTERS]
    fields = spelt("the header", [header[k] for k in used], (*FIELDS, "truncated"), SPELLINGS)
    position = dict(zip(fields, used, strict=True))
    if first == len(lines.lines):
        raise ProblemError("it has no rows below its header.")
    body = Body(lines, first, len(header))
    for column in [k for k in range(1, len(header)) if not header[k] and any(body.texts(k))][:1]:
        raise ProblemError(f"column {column + 1} has no heading. Name it, or delete it.")

    numeric = [field for field in ("p", "reward", "reward_sd") if field in position]
    read = body.numbers([position[field] for field in numeric])
    columns: dict[str, Any] = dict(zip(numeric, read, strict=True))
    for field in position.keys() & {"terminated", "truncated"}:
        columns[field] = _flags(body, position[field])
    for field in [field for field in ("from", "action", "to") if field in position]:
        columns[field] = body.names(position[field])
    if isinstance(to := columns.get("to"), list) and "terminated" in columns:
        own = columns["from"]
        for row in np.flatnonzero(columns["terminated"]).tolist():
            to[row] = str(own[row]) if to[row] in _NO_STATE else to[row]
    for field in [field for field in ("from", "action", "to") if field in position]:
        columns[field] = _named(body, position[field], columns[field])
    return {field: columns[field] for field in fields}


def _header(lines: Lines) -> tuple[list[str], int]:
    """The first line that names the column `from`, and the position of the line after it."""
    for position, row in enumerate(lines.head()):
        fields = [SPELLINGS.get(name, name) for name in map(plain_spelling, row)]
        if "from" in fields and len(set(fields) & set(FIELDS)) > 1:
            return row[: filled(row)], position + 1
        if sum(bool(NUMBER.fullmatch(cell)) for cell in row) > 1:
            break
    # NumPy's savetxt writes its header as a comment.
    for comment in reversed(lines.text[:10_000].split("\n#")[1:]):
        row = lines.cells(comment.partition("\n")[0].strip() or "-")
        if "from" in [SPELLINGS.get(name, name) for name in map(plain_spelling, row)] and row[1:]:
            return row[: filled(row)], 0
    raise ProblemError(
        "as a problem, a CSV file has a row for each transition, under a header such as "
        "from,action,to,p,reward. A policy or features go in --target, --behavior or --features."
    )


def _flags(body: Body, column: int) -> Any:
    floats = body.floats(column)
    if floats is not None and ((floats == 0) | (floats == 1)).all():
        return floats == 1
    cells = body.texts(column)
    known = {cell: _FLAGS.get(cell.lower().removesuffix(".0")) for cell in dict.fromkeys(cells)}
    for cell in [cell for cell, flag in known.items() if flag is None][:1]:
        raise unexpected(body.place(cells.index(cell), column), cell, "true or false")
    return np.fromiter(map(known.__getitem__, cells), bool, len(cells))


def _named(body: Body, column: int, names: Any) -> Any:
    """States or actions, as integers if all are written so."""
    if isinstance(names, np.ndarray):
        return names
    if "" in names:
        raise ProblemError(f"{body.place(names.index(''), column)} is empty, expected a name.")
    if all(
        name.isascii() and name.removeprefix("-").isdigit() and len(name) < 18 for name in names
    ):
        return np.array(names, dtype=np.int64)
    return names
