"""A problem's keys as the user gave them, in a private copy made of few types."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import unexpected, with_known_keys
from etdtheory.problem.values.names import Numbered
from etdtheory.problem.values.numbers.cells import is_sympy, sympy_text
from etdtheory.problem.values.sheet import Sheet, as_labels, label_texts

DYNAMICS_KEYS = (
    *("transitions", "target_chain", "behavior_chain"),
    *("P", "R", "layout", "s_indices", "a_indices"),
)
KEYS = (
    *("name", "description", "states", "actions", "gamma", "lambda", "interest"),
    *("target", "behavior", "features", "start", "theta0", "parameters"),
    *DYNAMICS_KEYS,
    *("values", "notes", "format"),
)
DEFAULTS = {
    "target": ("uniform", "No target policy was given, so it is uniform."),
    "behavior": ("uniform", "No behavior policy was given, so it is uniform."),
    "features": ("tabular", "No features were given, so they are tabular."),
}
"""For sources that lack these keys: a value, and the note that stands until it is replaced."""
_BY_STATE = (
    *("target", "behavior", "gamma", "lambda", "interest", "start", "features"),
    *("target_chain", "behavior_chain", "R"),
)
_SCALARS = frozenset({int, float, str, bool, type(None)})


def source_of(keys: Any, where: str = "The problem") -> dict[str, Any]:
    """Keys in their proper spelling; values as scalars, lists, dicts, arrays and CSR matrices."""
    if isinstance(keys, Mapping):
        version = keys.get("format", limits.FORMAT)
        if type(version) is not int or not 1 <= version <= limits.FORMAT:
            expected = f"{limits.FORMAT}. A file from a later release needs that release"
            raise unexpected("format", version, expected)
    named = with_known_keys(where, keys, KEYS)
    return {key: private_copy(key, value) for key, value in named.items() if key != "format"}


def private_copy(key: str, value: Any, depth: int = 0) -> Any:
    if type(value) in _SCALARS:
        return value
    if depth > limits.NESTING:
        raise ProblemError(f"{key}: lists and tables are nested more than {limits.NESTING} deep.")
    if type(value) is list and (kinds := set(map(type, value))) <= _SCALARS:
        indicators = bool in kinds and key in ("interest", "features")
        return [int(x) if type(x) is bool else x for x in value] if indicators else value.copy()
    if type(value) is dict and _SCALARS.issuperset(map(type, value.values())):
        return value.copy()
    if isinstance(value, Sheet):
        return value if key in _BY_STATE else _unlabelled(key, value)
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
        return (
            private_copy(key, value.tolist(), depth)
            if hasattr(value, "tolist")
            else sympy_text(key, value)
        )
    fields = getattr(getattr(value, "dtype", None), "names", getattr(value, "columns", None))
    if key == "transitions" and fields is not None:  # A structured array or a data frame.
        return {field: private_copy(key, value[field], depth + 1) for field in fields}
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        if np.ma.is_masked(value):
            raise ProblemError(f"{key}: some entries are masked. Fill them in first.")
        array = np.array(value, order="C")
        if array.dtype.kind == "S":
            array = np.char.decode(array, errors="replace")
        if array.dtype.kind not in "biuf" and array.size:
            return private_copy(key, array.tolist(), depth + 1)
        array.flags.writeable = False
        return array if array.ndim else array[()]
    return value


def _unlabelled(key: str, sheet: Sheet) -> Any:
    if sheet.doubt:
        raise ProblemError(f"{key}: {sheet.doubt}")
    one_row = len(sheet.rows) == 1 and np.ndim(sheet.rows) == 2
    return private_copy(key, sheet.rows[0] if one_row else sheet.rows)


def _from_pandas(key: str, table: Any, depth: int) -> Any:
    """A series or a data frame, with its labels: pandas users do not keep rows in order."""
    rows = private_copy(key, table.to_numpy(), depth + 1)
    labels = as_labels(label_texts(table.index.tolist()))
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
