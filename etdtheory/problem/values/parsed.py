"""Columns as a file reader hands them over, so that a million rows are not gone over twice."""

from typing import Any

import numpy as np

from etdtheory.algebra.groups import Indices
from etdtheory.algebra.makers import objects


class Parsed(dict[str, Any]):
    """A table of columns that nobody else holds, so a draft needs no copy of it."""

    def __init__(self, columns: dict[str, Any]) -> None:
        super().__init__(columns)
        for column in columns.values():
            if isinstance(column, np.ndarray):
                column.flags.writeable = False


class Coded(list[Any]):
    """A column of names that remembers the `distinct` ones, as they appear, and each row's code."""

    def __init__(self, distinct: list[Any], codes: Indices) -> None:
        super().__init__(spread(distinct, codes))
        self.distinct, self.codes = distinct, codes


def spread(values: list[Any], codes: Indices) -> list[Any]:
    """The value of each row, from the distinct ones."""
    return objects(values)[codes].tolist()
