"""A draft: a problem's keys as the user gave them, in a private copy made of few types.

Every reader gives such keys, and `checking` makes the problem from them. Values are scalars, lists,
dicts, arrays and CSR matrices. A function, a `Sheet` or `Vectors` stays only until the states and
actions are known.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import spelt, unexpected, with_known_keys
from etdtheory.problem.values.names import Numbered, is_integer, text_of
from etdtheory.problem.values.numbers.cells import is_sympy, sympy_text
from etdtheory.problem.values.parameters import read_parameters, undeclared, updated
from etdtheory.problem.values.parsed import Coded, Parsed
from etdtheory.problem.values.sheet import (
    Sheet,
    as_labels,
    label_texts,
    pandas_labels,
    refuse_masked,
)

Draft = dict[str, Any]

POLICIES = ("target", "behavior")
CHAINS = ("target_chain", "behavior_chain")
DYNAMICS_KEYS = ("transitions", *CHAINS, "P", "R", "layout", "s_indices", "a_indices")
KEYS = (
    *("name", "description", "states", "actions", "gamma", "lambda", "interest"),
    *(*POLICIES, "features", "start", "terminal", "unreached", "theta0", "parameters"),
    *DYNAMICS_KEYS,
    *("values", "notes", "format"),
)
_DEFAULTS = {
    "target": ("uniform", "No target policy was given, so it is uniform."),
    "behavior": ("uniform", "No behavior policy was given, so it is uniform."),
    "features": ("tabular", "No features were given, so they are tabular."),
}
_BY_STATE = (*POLICIES, *CHAINS, "gamma", "lambda", "beta", "interest", "start", "features", "R")
_SCALARS = frozenset({int, float, str, bool, type(None), Fraction, np.float64})


@dataclass(frozen=True)
class Vectors:
    """Rewards as separate arrays, which may be one for each action or one for each state."""

    rows: Any
    in_tuple: bool


def draft_of(keys: object) -> Draft:
    """The keys in their proper spelling, and in the current format."""
    version = keys.get("format", limits.FORMAT) if isinstance(keys, Mapping) else limits.FORMAT
    if type(version) is not int or not 1 <= version <= limits.FORMAT:
        expected = f"at most {limits.FORMAT}. A file from a later release needs that release"
        raise unexpected("format", version, expected)
    named = with_known_keys("The problem", keys, KEYS)
    draft = {key: _value(key, value) for key, value in named.items() if key != "format"}
    if version == 1 and draft.get("start") is not None:
        draft.setdefault("unreached", "keep")
        draft["start"] = _as_chances(draft["start"])
    return draft


def _value(key: str, value: Any) -> Any:
    """A private copy that remembers the types by which solvers and toolboxes can be known."""
    if key == "terminal" and isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    elif key == "terminal" and getattr(value, "dtype", None) == np.bool_ and hasattr(value, "iloc"):
        value = value.index[value].tolist()
    copy = private_copy(key, value)
    if key in POLICIES and not hasattr(value, "iloc"):
        numbers = isinstance(copy, np.ndarray) and copy.ndim == 1 and copy.dtype.kind in "iu"
        if (numbers or (isinstance(value, tuple) and all(map(is_integer, value)))) and len(copy):
            return Sheet(copy, None, [])
    if key == "start" and isinstance(copy, np.ndarray):
        return _as_chances(copy)
    if key == "R" and isinstance(value, list | tuple) and isinstance(copy, np.ndarray):
        return Vectors(copy, isinstance(value, tuple)) if copy.ndim == 2 else copy
    if key == "terminal" and isinstance(copy, list | np.ndarray):
        # A file would hold NumPy's truth values as 0 and 1, which name states.
        return [x.tolist() if isinstance(x, np.generic | np.ndarray) else x for x in copy]
    return copy


def _as_chances(start: Any) -> Any:
    """With floats for 0 and 1, so that no file holds what could be the name of a state (0, 1)."""
    if isinstance(start, list):
        return [float(x) if is_integer(x) and x in (0, 1) else x for x in start]
    whole = isinstance(start, np.ndarray) and start.dtype.kind in "biu"
    return private_copy("start", start.astype(float)) if whole else start


def defaults(absent: Container[str] = tuple(_DEFAULTS)) -> dict[str, Any]:
    """Keys for a source that holds only dynamics, with notes that stand until they are replaced."""
    chosen = {key: pair for key, pair in _DEFAULTS.items() if key in absent}
    notes = [note for _, note in chosen.values()]
    return {key: value for key, (value, _) in chosen.items()} | {"notes": notes}


def stated_notes(draft: Draft) -> list[str]:
    if not isinstance(notes := draft.get("notes", []), list):
        raise unexpected("notes", notes, "a list of sentences")
    return [text_of("notes", note) for note in notes]


def changes_to(draft: Draft, keys: Mapping[str, Any]) -> Draft:
    """New values for a draft's keys. A name that is no key may be a parameter's."""
    declared = read_parameters(draft.get("parameters") or {})
    # A parameter may have had the name of a key that came later.
    names = declared.keys() - set(KEYS).difference(("terminal", "unreached"))
    values = {name: value for name, value in keys.items() if name in names}
    rest = {name: value for name, value in keys.items() if name not in values}
    if isinstance(rest.get("p"), str | float | int):  # One number is no transition array P.
        raise undeclared("p", declared)
    if "beta" in rest:
        raise ProblemError("beta belongs to the algorithm. Give it as --beta, or pass it as beta=.")
    spelt("The changes", rest, [*declared, *KEYS])
    changes = draft_of(rest)
    if values or "parameters" in changes:
        table = updated(declared, changes.get("parameters") or {})
        changes["parameters"] = updated(read_parameters(table), values) if values else table
    stale = [note for key, (_, note) in _DEFAULTS.items() if changes.get(key) is not None]
    if stale and "notes" not in changes and isinstance(draft.get("notes"), list):
        changes["notes"] = [note for note in draft["notes"] if note not in stale]
    return {key: x for key, x in changes.items() if x is not None or key not in _DEFAULTS}


def private_copy(key: str, value: Any, depth: int = 0) -> Any:
    if type(value) in _SCALARS:
        return value
    if depth > limits.NESTING:
        raise ProblemError(f"{key}: {limits.TOO_DEEP}")
    if type(value) is np.ndarray and value.dtype.kind in "biuf" and value.ndim:
        return _read_only(value.copy())
    if type(value) is list and (kinds := set(map(type, value))) <= _SCALARS:
        indicators = bool in kinds and key in ("interest", "features")
        return [int(x) if type(x) is bool else x for x in value] if indicators else value.copy()
    if type(value) is dict and _SCALARS.issuperset(map(type, value.values())):
        return value.copy()
    if isinstance(value, Parsed | Coded):
        return value
    if isinstance(value, Sheet):
        return value if key in _BY_STATE else _unlabelled(key, value)
    if isinstance(value, Numbers):  # Another problem's, such as its γ.
        return list(value.exact())
    if isinstance(value, NumberMatrix):
        value = value.floats
    if sparse.issparse(value):  # Before mappings, since a DOK matrix is one.
        return _canonical(key, value)
    if hasattr(value, "iloc") and (key in _BY_STATE or (key == "P" and depth)) and len(value):
        return _from_pandas(key, value, depth)
    if isinstance(value, Mapping):
        return {name: private_copy(key, item, depth + 1) for name, item in value.items()}
    if isinstance(value, Numbered) and isinstance(value.numbers, range):
        return len(value)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        items = [private_copy(key, item, depth + 1) for item in value]
        alike = {(x.shape, x.dtype) if isinstance(x, np.ndarray) else None for x in items}
        return np.stack(items) if len(alike) == 1 and None not in alike else items
    if is_sympy(value):
        is_matrix = hasattr(value, "tolist")
        return private_copy(key, value.tolist(), depth) if is_matrix else sympy_text(key, value)
    fields = getattr(getattr(value, "dtype", None), "names", getattr(value, "columns", None))
    if key == "transitions" and fields is not None:  # A structured array or a data frame.
        return {field: private_copy(key, value[field], depth + 1) for field in fields}
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        refuse_masked(key, value)
        array = np.array(value, order="C")
        if array.dtype.kind == "S":
            array = np.char.decode(array, errors="replace")
        if array.dtype.kind not in "biuf" and array.size:
            return private_copy(key, array.tolist(), depth + 1)
        return _read_only(array) if array.ndim else array[()]
    return value


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def _unlabelled(key: str, sheet: Sheet) -> Any:
    if sheet.doubt:
        raise ProblemError(f"{key}: {sheet.doubt}")
    one_row = len(sheet.rows) == 1 and np.ndim(sheet.rows) == 2
    return private_copy(key, sheet.rows[0] if one_row else sheet.rows)


def _from_pandas(key: str, table: object, depth: int) -> Any:
    """A series or a data frame, with its labels: pandas users do not keep rows in order."""
    table, labels = pandas_labels(table)
    rows = private_copy(key, table.to_numpy(), depth + 1)
    header = label_texts(getattr(table, "columns", ()))
    if not depth:
        return Sheet(rows, labels, header)
    if key != "features" and not isinstance(as_labels(header), range):
        rows = [dict(zip(header, row, strict=True)) for row in rows]
    # Part of a larger table. Its labels name states or actions, but features have no names.
    by_position = isinstance(labels, range) or (key == "features" and table.ndim == 1)
    return rows if by_position else dict(zip(labels, rows, strict=True))


def _canonical(key: str, matrix: Any) -> Any:
    """Sorted, with repeats added up and no stored zeros."""
    if matrix.ndim == 1:
        return matrix.toarray()
    if matrix.ndim == 3:
        rows, columns, width = matrix.shape
        flat = _canonical(key, matrix.reshape((rows * columns, width)))
        return flat if key == "P" else [flat[k * columns : (k + 1) * columns] for k in range(rows)]
    if matrix.ndim != 2 or not min(matrix.shape):
        raise ProblemError(f"{key}: got a sparse array of shape {matrix.shape}, expected a matrix.")
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if max(matrix.nnz, *matrix.shape) < 2**31:
        matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
    return matrix
