"""The labels of a pandas table or a CSV file, carried through a helper to its result."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.errors import ProblemError
from etdtheory.problem.values.sheet import Sheet, as_labels, label_texts, pandas_labels


def unlabelled(name: str, value: Any) -> Any:
    if isinstance(value, Sheet):
        if value.doubt or value.counted:
            raise ProblemError(f"{name}: {value.doubt or 'its first row may be a header.'}")
        return value.rows
    return pandas_labels(value)[0].to_numpy() if hasattr(value, "iloc") else value


def aligned(name: str, value: Any, table: Any) -> Any:
    """In the order of `table`, if both are pandas tables."""
    if not hasattr(value, "iloc") or not hasattr(table, "iloc") or value.ndim != table.ndim:
        return value
    value, table = pandas_labels(value)[0], pandas_labels(table)[0]
    for own, other in zip(value.axes, table.axes, strict=True):
        if not own.is_unique or set(own) != set(other):
            raise ProblemError(f"{name}: its labels differ from the policy's.")
    return value.reindex_like(table)


def labelled_as(table: Any, rows: Any) -> Any:
    """Rows with the labels and the header of the table that they were made from."""
    if isinstance(table, Sheet) and np.ndim(table.rows) == rows.ndim:
        return replace(table, rows=rows)
    if not hasattr(table, "iloc") or table.ndim != rows.ndim:
        return rows_labelled_as(table, rows)
    table = pandas_labels(table)[0]
    if all(isinstance(as_labels(label_texts(axis)), range) for axis in table.axes):
        return rows
    return type(table)(rows, *table.axes)


def rows_labelled_as(table: Any, rows: Any) -> Any:
    """With the labels of the table's rows alone. Labels that only count need no keeping."""
    labels = table.labels if isinstance(table, Sheet) else None
    if hasattr(table, "iloc"):
        table, labels = pandas_labels(table)
    if not isinstance(labels, list):
        return rows
    if sparse.issparse(rows):
        raise ProblemError(
            "A sparse matrix cannot keep the labels of the rows. Put them in the order of the "
            "states and pass a plain array, or leave out sparse=True."
        )
    if isinstance(table, Sheet):
        return Sheet(rows, labels, [])
    frame = table if table.ndim == 2 else table.to_frame()
    return type(frame)(rows, frame.index)
