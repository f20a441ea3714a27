"""Nested lists, tables by name, arrays and sparse matrices, read along named axes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np
from scipy import sparse

from etdtheory.algebra.groups import Indices, gather, index_type, offsets_of, owners
from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.errors import ProblemError
from etdtheory.formatting import count
from etdtheory.problem import limits
from etdtheory.problem.messages import shown
from etdtheory.problem.values.distributions import distributions, without_rounding_below_zero
from etdtheory.problem.values.names import Axis, numbered
from etdtheory.problem.values.numbers.cells import Cells, Scope, read_cells
from etdtheory.problem.values.numbers.snapping import short_decimal
from etdtheory.problem.values.sheet import Sheet

_FEW_CELLS = 2000


def shape_of(value: Any) -> tuple[int, ...]:
    """The shape that the first entries suggest."""
    if isinstance(value, Sheet):
        return shape_of(value.rows)
    if isinstance(value, np.ndarray) or sparse.issparse(value):
        return tuple(value.shape)
    if isinstance(value, list | Mapping):
        items = value.values() if isinstance(value, Mapping) else value
        return (len(value), *shape_of(next((x for x in items if x is not None), None)))
    return ()


def place(key: str, axes: Sequence[Axis], position: int | np.integer) -> str:
    """Names a position in the row-major order of these axes."""
    indices = np.unravel_index(position, [len(axis) for axis in axes]) if axes else ()
    return ", ".join([key, *(axis.label(i) for axis, i in zip(axes, indices, strict=True))])


@dataclass(frozen=True)
class Grid:
    """The cells that are not 0, in a row for each combination of all axes but the last."""

    key: str
    axes: Sequence[Axis]
    offsets: Indices
    columns: Indices
    cells: Cells

    def where(self, row: int) -> str:
        return place(self.key, self.axes[:-1], row)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, len(self.axes[-1])

    def table(self) -> NumberMatrix:
        return NumberMatrix(
            self.shape, self.offsets, self.columns, self.cells.numbers(self.offsets)[0]
        )

    def distributions(self, scope: Scope, order: Indices | None = None) -> NumberMatrix:
        """Rows that are empty or sum to 1, or only those at the positions in `order`."""
        offsets, columns, cells = self.offsets, self.columns, self.cells
        if order is not None:
            offsets, entries = gather(offsets, order)
            columns, cells = columns[entries], cells[entries]

        def where(row: int) -> str:
            return self.where(row if order is None else order[row])

        values = distributions(self.key, cells, offsets, where, scope, self._transposed)
        return NumberMatrix((len(offsets) - 1, self.shape[1]), offsets, columns, values)

    def _transposed(self) -> str | None:
        """Advice, if the sums are 1 along another axis."""
        shape, numbers = [len(axis) for axis in self.axes], self.table().values
        indices = [*np.unravel_index(owners(self.offsets), shape[:-1] or [1]), self.columns]
        for along in range(len(shape) - 1):
            rest = [k for k in range(len(shape)) if k != along]
            sizes = [shape[k] for k in rest]
            if prod(sizes) <= len(numbers):
                groups = np.ravel_multi_index([indices[k] for k in rest], sizes)
                if np.allclose(np.bincount(groups, numbers.floats, prod(sizes)), 1):
                    order = "".join(f"[{axis.kind}]" for axis in self.axes)
                    last = ', or set layout = "action-last"' * (len(shape) == 3 and along == 1)
                    return f"Its columns sum to 1, so it looks transposed: index it {order}{last}."
        return None


def read_grid(key: str, value: object, axes: Sequence[Axis], scope: Scope) -> Grid:
    width = len(axes[-1])
    if sparse.issparse(value) or is_stack(value):
        matrix = _stacked(key, value, axes)
        offsets, columns = matrix.indptr, matrix.indices

        def where(entry: int) -> str:
            row = int(np.searchsorted(offsets, entry, side="right")) - 1
            return place(key, axes, row * width + int(columns[entry]))

        return Grid(key, axes, offsets, columns, read_cells(matrix.data, where, scope))
    cells = read_dense(key, value, axes, scope)
    if (size := len(cells.data)) <= _FEW_CELLS:  # Many positions would take too much memory.
        places = cells.support.nonzero()[0]
        offsets = places.searchsorted(np.arange(0, size + 1, width)).astype(np.int32)
        return Grid(key, axes, offsets, (places % width).astype(np.int32), cells[places])
    support = cells.support.reshape(-1, width)
    columns = np.broadcast_to(np.arange(width, dtype=index_type(width)), support.shape)[support]
    offsets = offsets_of(np.count_nonzero(support, axis=1))
    return Grid(key, axes, offsets, columns, cells if support.all() else cells[support.ravel()])


def read_probabilities(key: str, value: object, axes: Sequence[Axis], scope: Scope) -> Grid:
    """As `read_grid`, without the entries that are below 0 by rounding alone."""
    grid = read_grid(key, value, axes, scope)
    cells = without_rounding_below_zero(key, grid.cells, scope)
    if cells is grid.cells:
        return grid
    left = cells.support
    offsets = offsets_of(np.bincount(owners(grid.offsets)[left], minlength=grid.shape[0]))
    return Grid(key, axes, offsets, grid.columns[left], cells[left])


def read_dense(key: str, value: Any, axes: Sequence[Axis], scope: Scope) -> Cells:
    """Every cell, zeros too."""
    if not isinstance(value, np.ndarray) and prod(map(len, axes)) > limits.ENTRIES:
        raise ProblemError(
            f"{key}: a table of lists may have {limits.ENTRIES:,} entries at most. "
            "Give `transitions`, an array or sparse matrices."
        )
    flat: Any = []
    if isinstance(value, np.ndarray) or sparse.issparse(value):
        _check_shape(key, value.shape, axes)
        flat = (value.toarray() if sparse.issparse(value) else value).ravel()
    else:
        _flatten(lambda: key, value, axes, flat)
    return read_cells(flat, lambda position: place(key, axes, position), scope)


def read_vector(key: str, value: object, axis: Axis, scope: Scope) -> Numbers:
    """One number for all, or one each."""
    if type(value) is int and abs(value) < 2**53:  # So is every default, and it needs no reading.
        return Numbers.constant(value, len(axis))
    if isinstance(value, float) and (decimal := short_decimal(value)) is not None:
        return Numbers.constant(decimal, len(axis))
    if isinstance(value, str | Fraction):
        return Numbers.of([scope.number(key, value)], scope.values).broadcast(len(axis))
    axes = [axis] if (shape := shape_of(value)) else []
    if shape == (len(axis), 1) and not isinstance(value, Mapping):  # A column, as SymPy's are.
        axes.append(numbered("column", 1))
    cells = read_dense(key, value, axes, scope)
    numbers = cells.numbers(np.array([0, len(cells.data)]))[0]
    return numbers if axes else numbers.broadcast(len(axis))


def is_stack(value: object) -> bool:
    return isinstance(value, list) and any(map(sparse.issparse, value[:1]))


def _stacked(key: str, value: Any, axes: Sequence[Axis]) -> sparse.csr_array:
    """A sparse matrix, or a list of them along the first axis, with repeats added up."""
    if is_stack(value):
        for matrix in value:
            _check_shape(key, (len(value), *shape_of(matrix)), axes)
            if not sparse.issparse(matrix):
                raise ProblemError(f"{key}: some matrices are sparse and some not. Use one kind.")
        return sparse.vstack(value, format="csr")
    if value.shape != (prod(map(len, axes[:-1])), len(axes[-1])):
        _check_shape(key, value.shape, axes)
    check_order(key, axes)
    return value


def _check_shape(key: str, shape: tuple[int, ...], axes: Sequence[Axis]) -> None:
    expected = tuple(map(len, axes))
    if shape != expected:
        order = "".join(f"[{axis.kind}]" for axis in axes)
        free = axes[-1].kind == "feature" and len(shape) == len(axes) == 2
        transposed = shape[1] == expected[0] if free else shape[::-1] == expected
        wanted = f"{expected[0]} rows" if free else expected
        hint = f" It {'may be' if free else 'looks'} transposed." * transposed
        raise ProblemError(f"{key}: got shape {shape}, expected {wanted}, indexed {order}.{hint}")
    check_order(key, axes)


def check_order(where: str, axes: Sequence[Axis]) -> None:
    for axis in axes:
        if axis.unordered:
            raise ProblemError(
                f"{where}: the {axis.kind}s first appear as {shown(list(axis.names))}, so a list "
                f"could follow that order or their numbers. List `{axis.kind}s` in the order "
                "that you mean, or give a table by name."
            )


def _flatten(where: Callable[[], str], value: Any, axes: Sequence[Axis], flat: list[Any]) -> None:
    if not axes:
        flat.append(value)
        return
    axis, inner = axes[0], axes[1:]
    if isinstance(value, Mapping):
        value = _in_order(where(), value, axis, inner)
    elif sparse.issparse(value):
        _check_shape(where(), value.shape, axes)
        value = value.toarray()
    elif axis.unordered:
        check_order(where(), [axis])
    if not isinstance(value, list | np.ndarray) or len(value) != len(axis):
        got = shown(value)
        if isinstance(value, list | np.ndarray):
            got = count(len(value), "entry", "entries")
        raise ProblemError(f"{where()}: got {got}, expected {len(axis)}, one per {axis.kind}.")
    if not inner:
        flat.extend(value)
        return
    width = len(inner[0]) if len(inner) == 1 and not inner[0].unordered else None
    for position, row in enumerate(value):
        if type(row) is list and len(row) == width:
            flat.extend(row)
        else:
            _flatten(lambda: f"{where()}, {axis.label(position)}", row, inner, flat)  # noqa: B023


def _in_order(where: str, table: Mapping[Any, Any], axis: Axis, inner: Sequence[Axis]) -> list[Any]:
    by_position = {axis.position(where, name): row for name, row in table.items()}
    if len(by_position) < len(table):
        raise ProblemError(f"{where}: the table names the same {axis.kind} twice.")
    if len(by_position) == len(axis):
        return [by_position[position] for position in range(len(axis))]
    if inner or not axis.partial:
        needed = np.ones(len(axis), dtype=bool) if axis.spare is None else ~axis.spare
        needed[list(by_position)] = False
        if needed.any():
            missing = axis.label(np.argmax(needed))
            raise ProblemError(f"{where}: {missing} is missing. Name every {axis.kind}.")
    zeros: Any = 0
    for each in reversed(inner):
        zeros = {} if each.partial else [zeros] * len(each)
    return [by_position.get(position, zeros) for position in range(len(axis))]
