"""The error of θ, added up as the runs go, so that no iterate has to be kept."""

from typing import NamedTuple

from etdtheory.simulator.kernel.compiling import helper
from etdtheory.simulator.kernel.memory import FeatureRows, Floats
from etdtheory.simulator.kernel.simd import fma, get, load, put, root, splat, total
from etdtheory.simulator.kernel.skipping import sparse_value
from etdtheory.simulator.kernel.vectors import WIDTH


class Yardstick(NamedTuple):
    """The squared error is floor + Σᵢ (rowᵢᵀθ − targetᵢ)². Dense rows are upper triangular."""

    rows: FeatureRows
    targets: Floats
    floor: float
    every: int
    """The error is measured after the step `last`, and at this spacing before it."""
    last: int


@helper
def add_errors(
    yardstick: Yardstick, theta: Floats, sums: Floats, part: int, runs: range, blocks: int,
    sparse: bool, long: bool,
) -> None:  # fmt: skip
    """Add the present error of each run and setting to sums[part].

    If the rows are `long`, four at a time are taken past all the settings, so that each is fetched
    only once. The last part of `sums` holds the squares so far, and is no result.
    """
    rows, targets, room = yardstick.rows, yardstick.targets, len(sums) - 1
    done = 0
    while long and done + 4 <= len(targets):
        for run in runs:
            for k in range(theta.shape[1]):
                squares = get(sums, (room, run, k)) if done else yardstick.floor
                for i, value in enumerate(_four_values(rows.phi, done, theta, run, k, blocks)):
                    squares = _with_miss(squares, value - targets[done + i])
                put(sums, (room, run, k), squares)
        done += 4
    for run in runs:
        for k in range(theta.shape[1]):
            squares = get(sums, (room, run, k)) if long and done else yardstick.floor
            for i in range(done, len(targets)):
                if sparse:
                    value = sparse_value(rows, i, theta, run, k)
                else:
                    terms = splat(-0.0)
                    for j in range(i // WIDTH if blocks > 1 else 0, blocks):
                        terms = terms + load(rows.phi, (i, j)) * load(theta, (run, k, j))
                    value = total(terms)
                squares = _with_miss(squares, value - targets[i])
            put(sums, (part, run, k), get(sums, (part, run, k)) + root(squares))


@helper
def _with_miss(squares: float, miss: float) -> float:
    return fma(miss, miss, squares)


@helper
def _four_values(
    rows: Floats, i: int, theta: Floats, run: int, k: int, blocks: int
) -> tuple[float, float, float, float]:
    """Rows i to i + 3 times θ, in one pass, so that no sum waits for another."""
    a = b = c = d = splat(-0.0)
    for j in range(i // WIDTH, blocks):
        x = load(theta, (run, k, j))
        a, b = a + load(rows, (i, j)) * x, b + load(rows, (i + 1, j)) * x
        c, d = c + load(rows, (i + 2, j)) * x, d + load(rows, (i + 3, j)) * x
    return total(a), total(b), total(c), total(d)
