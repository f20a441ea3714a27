"""Features that everyone builds: state aggregation and tile coding. Each has a row per state."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algebra.groups import Indices
from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.arguments import read_flag
from etdtheory.problem.messages import unexpected
from etdtheory.problem.values.names import positive_count
from etdtheory.problem.values.sheet import refuse_masked, rows_labelled_as, unlabelled
from etdtheory.status import with_status_line


@with_status_line
def aggregation(groups: ArrayLike, *, sparse: bool = False) -> Any:
    """Return features with a column for each group of states, in sorted order.

    Args:
        groups: The group of each state. A pandas table's labels stay on the result.
        sparse: Whether to return a SciPy sparse array.

    >>> aggregation(["a", "a", "b"]).tolist()
    [[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]]
    """
    refuse_masked("groups", groups)
    plain = unlabelled("groups", groups)
    try:
        labels = np.asarray(plain)
        distinct, group = np.unique(labels, axis=0, return_inverse=True)
    except (TypeError, ValueError):
        distinct = np.empty(0)
    if not distinct.size:
        raise unexpected("groups", groups, "the group of each state, such as numpy.arange(N) // 10")
    return rows_labelled_as(groups, _indicators(group.reshape(-1, 1), len(distinct), sparse))


@with_status_line
def tile_coding(
    points: ArrayLike,
    tiles: int | list[int] = 4,
    tilings: int = 4,
    *,
    bounds: tuple[ArrayLike, ArrayLike] | None = None,
    sparse: bool = False,
) -> Any:
    """Return features with a column for each tile that holds a state.

    Args:
        points: Each state's coordinates. A pandas table's labels stay on the result.
        tiles: How many tiles span the bounds, in all dimensions or in each.
        tilings: Their number. Tiling k is shifted by k·(1, 3, 5, …)/tilings of a tile, so that no
            diagonal is favoured.
        bounds: The low and the high corner. By default they are the points' own.
        sparse: Whether to return a SciPy sparse array.

    >>> tile_coding([0, 0.4, 1], tiles=2, tilings=1).tolist()
    [[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]]
    """
    refuse_masked("points", points)
    plain = unlabelled("points", points)
    try:
        x = np.asarray(plain, dtype=np.float64)
        x = x.reshape(len(x), -1)
        low, high = (x.min(axis=0), x.max(axis=0)) if bounds is None else np.array(bounds, float)
        counts = [positive_count("tiles", n) for n in np.broadcast_to(tiles, x.shape[1]).tolist()]
        inside = np.isfinite(high - low).all() and ((low <= x) & (x <= high)).all()
    except (TypeError, ValueError) as error:
        raise ProblemError(
            "tile_coding needs a row of coordinates per state, and `tiles` and `bounds` with as "
            f"many dimensions ({error})"
        ) from None
    if not inside:
        raise ProblemError("tile_coding: the points must be finite, and within the bounds.")
    scaled = (x - low) / np.where(high > low, high - low, 1) * counts
    scaled = np.minimum(scaled, np.array(counts) - 1e-6)  # The upper edge is in the last tile.
    columns, width = [], 0
    for k in range(positive_count("tilings", tilings)):
        shift = k * (2 * np.arange(x.shape[1]) + 1) % tilings / tilings
        tile = np.zeros(len(x), dtype=np.int64)
        for count, cell in zip(counts, np.floor(scaled + shift + 1e-9).astype(int).T, strict=True):
            tile = np.unique(tile * (count + 1) + cell, return_inverse=True)[1]
        columns.append(width + tile)
        width += tile.max() + 1
    return rows_labelled_as(points, _indicators(np.column_stack(columns), width, sparse))


def _indicators(columns: Indices, width: int, sparse: bool) -> Floats | csr_array:
    (N, each), sparse = columns.shape, read_flag("sparse", sparse)
    if not sparse and N * width > limits.ENTRIES:
        raise ProblemError(f"{N:,} rows of {width:,} features need sparse=True.")
    offsets = np.arange(0, N * each + 1, each)
    matrix = csr_array((np.ones(N * each), columns.ravel(), offsets), shape=(N, width))
    return matrix if sparse else matrix.toarray()
