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
    yardstick: Yardstick, theta: Floats, sums: Floats, part: int, blocks: int, sparse: bool
) -> None:
    """Add the present error of each run and setting to sums[part]."""
    rows, targets = yardstick.rows, yardstick.targets
    for run in range(theta.shape[0]):
        for k in range(theta.shape[1]):
            squares = yardstick.floor
            for i in range(len(targets)):
                if sparse:
                    value = sparse_value(rows, i, theta, run, k)
                else:
                    terms = splat(-0.0)
                    for j in range(i // WIDTH if blocks > 1 else 0, blocks):
                        terms = terms + load(rows.phi, (i, j)) * load(theta, (run, k, j))
                    value = total(terms)
                miss = value - targets[i]
                squares = fma(miss, miss, squares)
            put(sums, (part, run, k), get(sums, (part, run, k)) + root(squares))
