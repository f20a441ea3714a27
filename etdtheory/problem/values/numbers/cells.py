"""The cells of a table, as floats, fractions, text or SymPy expressions, read into `Numbers`."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Rational
from typing import Any

import numpy as np
from flint import fmpq, fmpz
from numpy.typing import NDArray

from etdtheory.algebra.groups import Indices
from etdtheory.algebra.numbers import Numbers
from etdtheory.algebra.rational_function import RationalFunction
from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.values.numbers.expressions import Value, evaluate
from etdtheory.problem.values.numbers.snapping import snap

Where = Callable[[int], str]
"""Names the place of a cell, or of a row, for a message."""


@dataclass
class Scope:
    """What the reading of one problem shares: its parameters, and the notes for the report."""

    values: Mapping[str, fmpq] = field(default_factory=dict)
    free: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> dict[str, Value]:
        return {**self.values, **(RationalFunction.variables(self.free) if self.free else {})}

    def exact(self, cell: object) -> Any:
        """One cell as an `fmpq` or a `RationalFunction`. The caller adds the place to an error."""
        value = self._value(cell)
        if isinstance(value, fmpq) and value.height_bits() <= 64:  # It is far from every limit.
            return value
        try:
            number = value.at(self.values) if isinstance(value, RationalFunction) else value
        except ZeroDivisionError:
            raise ProblemError(f"{shown(cell)} divides by 0 at the parameters' values.") from None
        if abs(number) > _LARGEST or 0 < abs(number) < _SMALLEST:
            raise ProblemError(f"got {shown(cell)}, expected {_IN_RANGE}.")
        if 0 < abs(1 - number) < _SMALLEST:  # 1 − γ and 1 − λ are numbers of the problem too.
            raise ProblemError(
                f"got {shown(cell)}, expected 1 or a number at least 5e-324 away from it."
            )
        return value

    def _value(self, cell: object) -> Any:
        if isinstance(cell, float | np.floating):
            data = _as_floats(np.array([cell]))
            if not abs(float(cell)) <= limits.MAGNITUDE:
                raise ProblemError(f"got {shown(cell)}, expected {_IN_RANGE}.")
            return snap(data, np.array([0, 1]))[0].exact()[0]
        if isinstance(cell, np.bool_ | fmpz):
            return fmpq(int(cell))
        if isinstance(cell, Rational | fmpq) and not isinstance(cell, bool):
            value = fmpq(int(cell.numerator), int(cell.denominator))
            if value.height_bits() > limits.BITS:
                raise ProblemError(limits.TOO_LONG)
            return value
        if is_sympy(cell) and hasattr(cell, "xreplace"):
            cell = sympy_text("a float in it", cell)
        if isinstance(cell, str | Decimal | RationalFunction):
            return evaluate(str(cell), self.names)
        raise ProblemError(f"got {shown(cell)}, expected a number.")

    def number(self, where: str, cell: object) -> Any:
        try:
            return self.exact(cell)
        except ProblemError as error:
            raise ProblemError(f"{where}: {error}") from None


_SMALLEST, _LARGEST = fmpq(5, 10**324), int(limits.MAGNITUDE)
_IN_RANGE = f"a finite number: 0, or of size from 5e-324 to {limits.MAGNITUDE:g}"


def is_sympy(value: object) -> bool:
    return hasattr(value, "free_symbols")


def sympy_text(where: str, expression: Any) -> str:
    """As a file would have it. SymPy prints only 15 digits of a float, so those are read first."""
    import sympy

    exact = {x: Scope().number(where, float(x)) for x in expression.atoms(sympy.Float)}
    return str(expression.xreplace({x: sympy.Rational(str(q)) for x, q in exact.items()}))


@dataclass(frozen=True)
class Cells:
    """Cells in a row-major run. Floats are not yet snapped, since that goes by rows."""

    data: NDArray[Any]
    """Floats of the user's type, and 0 in place of each typed number."""
    typed: Numbers | None = None
    """The distinct numbers that did not come as floats. The first is 0."""
    codes: Indices | None = None
    """Each cell's position in `typed`."""

    def __getitem__(self, index: Any) -> "Cells":
        return Cells(
            self.data[index], self.typed, None if self.codes is None else self.codes[index]
        )

    @property
    def support(self) -> NDArray[np.bool_]:
        if self.typed is None:
            return self.data != 0
        return (self.data != 0) | self.typed.support[self.codes]

    def numbers(self, offsets: Indices) -> tuple[Numbers, Indices]:
        """The exact numbers of rows that begin at `offsets`, and their small denominators or 0."""
        data = self.data
        if self.typed is None and len(data) > 1 and data[0] == data[-1] and np.ptp(data) == 0:
            single, denominators = snap(data[:1], np.array([0, 1]))
            return single.broadcast(len(data)), np.broadcast_to(denominators, len(data))
        numbers, denominators = snap(data, offsets)
        if self.typed is None or self.codes is None:
            return numbers, denominators
        small = [int(x.q) if isinstance(x, fmpq) and x.q < 2**31 else 0 for x in self.typed.exact()]
        index = np.where(self.codes > 0, len(data) + self.codes, np.arange(len(data)))
        denominators = np.where(self.codes > 0, np.array(small)[self.codes], denominators)
        return Numbers.concatenate([numbers, self.typed])[index], denominators


def read_cells(flat: list[Any] | NDArray[Any], where: Where, scope: Scope) -> Cells:
    if isinstance(flat, np.ndarray) and flat.dtype.kind not in "biuf":
        flat = flat.tolist()
    if isinstance(flat, np.ndarray):
        huge = flat.dtype.kind in "iu" and flat.size and max(-int(flat.min()), flat.max()) > 2**53
        cells = _mixed(flat.tolist(), where, scope) if huge else Cells(_as_floats(flat))
    else:
        cells = _mixed(flat, where, scope)
    data = cells.data
    if data.size and not max(-float(data.min()), float(data.max())) <= limits.MAGNITUDE:
        first = int(np.argmin(np.abs(data, dtype=np.float64) <= limits.MAGNITUDE))
        raise unexpected(where(first), data[first], _IN_RANGE)
    return cells


def read_flags(column: Any, size: int, where: Where) -> NDArray[np.bool_]:
    """True or false for each of `size` entries, from those or from 1 and 0. None is all false."""
    if column is None:
        return np.zeros(size, dtype=bool)
    plain = isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biuf"
    if not (plain and ((column == 0) | (column == 1)).all()):
        for k, flag in enumerate(column):
            if not isinstance(flag, int | float | np.bool_ | np.number) or flag not in (0, 1):
                raise unexpected(where(k), flag, "true or false")
    return np.array(column, dtype=bool)


def _as_floats(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype == np.float64:
        return array
    narrow = array.dtype.kind == "f" and array.itemsize < 8
    with np.errstate(over="ignore"):
        return array.astype(f"f{array.itemsize}" if narrow else np.float64, copy=False)


def _mixed(flat: list[Any], where: Where, scope: Scope) -> Cells:
    kinds = set(map(type, flat))
    if kinds <= {int, float, np.float64, np.int64, np.int32, np.bool_}:
        with suppress(OverflowError):
            data = np.array(flat, dtype=np.float64)
            if kinds.isdisjoint((int, np.int64)) or not (np.abs(data) >= 2**53).any():
                return Cells(data)
    kind = np.float32 if np.float32 in kinds and not kinds & {float, np.float64} else np.float64
    plain = (np.float32,) if kind is np.float32 else (float, np.float64)
    data = np.zeros(len(flat), dtype=kind)
    codes = np.zeros(len(flat), dtype=np.int64)
    typed: list[Any] = [0]
    seen: dict[Any, int] = {}
    for position, cell in enumerate(flat):
        if type(cell) in plain or (type(cell) is int and abs(cell) < 2**24):
            data[position] = cell
            continue
        key = cell if isinstance(cell, str) else id(cell)
        if key not in seen:
            seen[key] = len(typed)
            try:
                typed.append(scope.exact(cell))
            except ProblemError as error:
                raise ProblemError(f"{where(position)}: {error}") from None
        codes[position] = seen[key]
    return Cells(data, Numbers.of(typed, scope.values), codes)
