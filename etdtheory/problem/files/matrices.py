"""One matrix of numbers in a file of its own: a policy, features, or a user's runs."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from etdtheory.errors import ProblemError
from etdtheory.problem.files.columns import NUMBER
from etdtheory.problem.files.csv_matrix import FIRST_HEADINGS, read_csv
from etdtheory.problem.files.disk import PathLike, decoded, read_bytes, reading
from etdtheory.problem.files.numpy_files import read_npy, read_npz, sparse_from_parts
from etdtheory.problem.files.stored import parse
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.values.draft import private_copy
from etdtheory.problem.values.names import numbered
from etdtheory.problem.values.numbers.cells import Scope, read_cells
from etdtheory.problem.values.sheet import Sheet
from etdtheory.problem.values.tables import read_dense, shape_of

_SUFFIXES = (".npy", ".npz", ".csv", ".tsv", ".txt", ".json")
_RUN_HEADINGS = (*FIRST_HEADINGS, "run", "seed")


def read_table(path: PathLike, first_headings: tuple[str, ...] = FIRST_HEADINGS) -> Any:
    """Read a file as the value of a key such as `target` or `features`, with nothing rounded.

    That may be an array, a sparse matrix, lists, a table by state name, or rows with their labels.

    Args:
        path: A .npy, .npz, .csv, .tsv, .txt or .json file with a row for each state.
        first_headings: The headings under which a CSV file's first column names the rows.

    >>> np.save("features.npy", np.eye(2))
    >>> read_table("features.npy").shape
    (2, 2)
    """
    with reading(path) as file:
        suffix = file.suffix.lower()
        if suffix not in _SUFFIXES:
            raise unexpected("the name's ending", suffix, " or ".join(_SUFFIXES))
        if suffix == ".npy":
            return read_npy(file)
        if suffix == ".json":
            value = private_copy("the data", parse(decoded(read_bytes(file, ".json")), ".json"))
            # JSON writes a dict's numbers as text. As numbers, they can be known for states.
            counted = isinstance(value, dict) and set(value) == set(map(str, range(len(value))))
            return {int(name): row for name, row in value.items()} if counted else value
        if suffix != ".npz":
            return read_csv(read_bytes(file, ".csv"), first_headings)
        arrays = read_npz(file)
        if {"format", "shape", "data"} <= set(arrays):
            return sparse_from_parts("it", arrays)
        if len(arrays) != 1:
            raise ProblemError(f"it holds the arrays {shown(list(arrays))}, expected just one.")
        return next(iter(arrays.values()))


def read_matrix(
    path: PathLike, finite: bool = True, first_headings: tuple[str, ...] = _RUN_HEADINGS
) -> NDArray[np.float64]:
    """A file's numbers as a dense matrix of floats. A vector becomes one column.

    With `finite` off, NaN and infinities pass, as diverged runs need. Nothing says how many rows
    there are, so a line of a CSV file that may or may not be one is refused.
    """
    value = read_table(path, first_headings)
    with reading(path):
        if isinstance(value, Sheet):
            value = _sure_rows(value, finite, path)
        if isinstance(value, dict) and all(isinstance(row, list) for row in value.values()):
            value = list(value.values())
        shape = shape_of(value)
        if len(shape) not in (1, 2) or not min(shape) or isinstance(value, dict):
            raise unexpected("the data", value, "a matrix of numbers")
        if not sparse.issparse(value) and (array := _plain_floats(value)) is not None:
            if finite:
                width = array.size // shape[0]
                read_cells(array.ravel(), lambda k: f"row {k // width + 1}", Scope())
            return array.reshape(shape[0], -1)
        axes = [numbered(kind, size) for kind, size in zip(("row", "column"), shape, strict=False)]
        cells = read_dense("the data", value, axes, Scope())
        floats = cells.data.astype(np.float64)
        if cells.typed is not None:
            floats += cells.typed.floats[cells.codes]
        return floats.reshape(shape[0], -1)


def _sure_rows(sheet: Sheet, finite: bool, path: PathLike) -> Any:
    if sheet.doubt:
        raise ProblemError(sheet.doubt)
    if isinstance(sheet.rows[0], str) and not NUMBER.fullmatch(sheet.rows[0]):
        raise ProblemError("it has no rows of numbers.")
    if sheet.counted and not _is_computed(sheet.rows[1:]):
        raise ProblemError(
            "its first row counts 0, 1, 2, …, so it could be data or the header that pandas "
            "writes. If it is data, write 0.0, 1.0, …. If not, delete it or name the columns."
        )
    if sheet.gap and not finite:
        raise ProblemError(
            f"line {sheet.gap} has only empty cells, so it could be a row of missing numbers or no "
            "row. Write nan in its cells, or delete it."
        )
    if sheet.counted:
        note = "%s: its first row, 0, 1, 2, …, was read as the header that pandas writes."
        logging.getLogger("etdtheory").warning(note, path)
    return sheet.rows[sheet.counted :]


def _is_computed(rows: object) -> bool:
    """Whether most numbers have more places than anyone types. No such run ends at 0, 1, 2, …."""
    if not isinstance(rows, np.ndarray):
        return False
    with np.errstate(all="ignore"):
        return bool(2 * (rows.round(10) != rows).sum() > rows.size)


def _plain_floats(value: object) -> NDArray[np.float64] | None:
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    return array.astype(np.float64) if array.dtype.kind in "biuf" else None
