"""The two files through which a program in any language is audited: the steps, and its θs."""

from collections.abc import Sequence

import numpy as np

from etdtheory.comparison.audit.diagnostics import THETA0, Diagnostic
from etdtheory.errors import ProblemError
from etdtheory.formatting import count, significant
from etdtheory.problem import PathLike, read_matrix, reading, write_whole
from etdtheory.simulator.kernel.memory import Floats

_MOST_DIGITS = 12
"""A file with this many has all that matter."""


def write_steps(path: PathLike, diagnostics: Sequence[Diagnostic]) -> None:
    """Write a header and a row of numbers for each step, with the problems one after another."""
    rows = []
    for number, each in enumerate(diagnostics, 1):
        for t, step in enumerate(each.steps):
            start = {"problem": number, "step": t, "stepsize": each.stepsize, "theta0": each.theta0}
            row: dict[str, object] = {}
            for name, value in (start | step._asdict()).items():
                if isinstance(value, np.ndarray | tuple):
                    row |= {f"{name}_{k}": float(x) for k, x in enumerate(value, 1)}
                else:
                    row[name.rstrip("_")] = value
            rows.append(row)
    lines = [rows[0].keys(), *(map(str, row.values()) for row in rows)]
    write_whole(path, "".join(",".join(line) + "\n" for line in lines))


def read_thetas(path: PathLike, diagnostics: Sequence[Diagnostic]) -> tuple[Floats, Floats]:
    """θ after each step, and for each entry the most that the file's digits can have moved it."""
    table = read_matrix(path, finite=False, first_headings=("", "unnamed:_0"))
    with reading(path):
        lengths = [len(each.expected) for each in diagnostics]
        table = _theta_columns(table, sum(lengths))
        rounding = _rounding(table)
        extra = len(table) - sum(lengths)
        if extra not in (0, 1, len(lengths)):
            raise ProblemError(
                f"it has {count(len(table), 'row')}, expected {sum(lengths)}: θ after each row of "
                "the steps. Give --read the same --algorithm and --radius as --write."
            )
        firsts = (np.cumsum([0, *lengths[:-1]]) + np.arange(len(lengths)))[:extra]
        for row, each in zip(firsts, diagnostics, strict=False):
            counts = row == 0 and (np.diff(table[0]) == 1).all()  # A header such as 1,2,3.
            is_start = np.isclose(table[row], each.theta0, 1e-6, rounding[row]).all()
            if not (is_start or (counts and extra == 1)):
                raise ProblemError(
                    f"it has {count(extra, 'row')} more than there are steps, but row {row + 1} is "
                    "not θ₀. Write θ once after each step, and give --read the same --algorithm "
                    "and --radius as --write."
                )
        return np.delete(table, firsts, axis=0), np.delete(rounding, firsts, axis=0)


def _theta_columns(table: Floats, steps: int) -> Floats:
    """Columns of whole numbers beside θ only count the rows or the problems."""
    n, width = len(THETA0), table.shape[1]
    if width > n and (measured := (table != np.rint(table)).any(axis=0)).sum() == n:
        return table[:, measured]
    if width != n:
        turned = len(table) == n and width >= steps
        raise ProblemError(
            f"it has {count(width, 'column')}, expected the {n} entries of θ"
            + (" in a row for each step. Transpose it." if turned else ", and at most an index.")
        )
    return table


def _rounding(table: Floats) -> Floats:
    """Half a unit in the last place, for a file with fixed decimals or with fixed digits."""
    sizes = np.abs(np.where(np.isfinite(table), table, 0))
    values = set(sizes.ravel().tolist())
    places = next((k for k in range(30) if all(round(x, k) == x for x in values)), np.inf)
    digits = next(
        (k for k in range(1, _MOST_DIGITS) if all(significant(x, k) == x for x in values)), np.inf
    )
    with np.errstate(divide="ignore"):
        return np.maximum(10.0**-places, 10 ** (np.floor(np.log10(sizes)) + 1 - digits)) / 2
