"""A table from a CSV file, whose header may yet decide the order of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Sheet:
    """An array or lists, with the names that the file gave to its rows and columns, if any."""

    rows: Any
    labels: list[str] | None
    header: list[str]

    def value(self, columns: Sequence[str] = ()) -> Any:
        """As the value of a key. If the header has just these names, they order the columns."""
        rows, header = self.rows, [name.casefold() for name in self.header]
        if len(columns) == len(set(header)) == len(header) > 1:
            wanted = [name.casefold() for name in columns]
            if set(wanted) == set(header):
                order = [header.index(name) for name in wanted]
                is_array = isinstance(rows, np.ndarray)
                rows = rows[:, order] if is_array else [[row[k] for k in order] for row in rows]
        if self.labels is None:
            return rows
        listed = rows.tolist() if isinstance(rows, np.ndarray) else rows
        return dict(zip(self.labels, listed, strict=True))
