"""Proven bounds on G_s(x) = E[min(F, x); S = s], the mean of the follow-on trace capped at x.

A transition from s to s′ has a chance q and a gain g = uβ′, and F′ = gF + i′. So

    G_s′(x) = d(s′)·min(i′, x) + Σ q·g·G_s(max(x − i′, 0) / g).

Each G_s is concave, and rises from 0 to f(s). So chords between the points of a grid bound it from
below, and lines bound it from above. The equation turns bounds into bounds, which makes every
iterate valid wherever the iteration stops. docs/methods/truncation.md has the proof.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.algebra.ball import Ball
from etdtheory.algebra.blas import threads_for
from etdtheory.algebra.rounding import TINY, UNIT, above, quietly
from etdtheory.errors import NoAnswer
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.traces.carry import Carry

LARGEST_K = 1e300

_TOP = 1e306
_SLOPE_UNIT = 2.0**-500
"""Slopes are chances of levels up to 1e306, and are kept in this unit so as not to underflow."""
_LEAST = math.ulp(0)
_SETTLED = 1e-9
_WINDOW = 8
"""In decades. Paths along which F shrinks by more than this carry next to no weight."""
_COARSEST, _COARSE, _FINEST = 12, 40, 1000
"""Points in a decade: the fewest that are of use, the fewest by choice, and the most."""
_WORK, _MOST_WORK = 2.5e5, 4e8
"""In interpolations: what sets the grid of a single pass, and what no table may exceed."""
_QUICK_WORK = 4e7
"""A table takes about as long as reweighted runs do."""
_MOST_ENTRIES = 5 * 10**6


def between(low: Floats, high: Floats) -> Ball:
    """The ball that holds these intervals of numbers ≥ 0."""
    mid = (low + high) / 2
    return Ball(mid, above(np.maximum(high - mid, mid - low), 1))


def ends(ball: Ball) -> tuple[Floats, Floats]:
    """Bounds on the absolute values, from below and from above."""
    return np.maximum(np.abs(ball.mid) - ball.rad, 0) * (1 - 4 * UNIT), ball.magnitude()


@dataclass(frozen=True, eq=False)
class CappedMeans:
    """The bounds at the points of a grid, and from those at any level."""

    grid: Floats
    table: Floats
    """States × points × 3: a lower bound, and the intercept and slope of a line above G_s."""
    f: Ball

    @quietly
    def bounds(self, states: Indices, levels: Floats) -> tuple[Floats, Floats]:
        """G_s(x) from below and from above, for arrays of s and x that broadcast."""
        k, share = _cells(self.grid, levels)
        left, right = self.table[states, k], self.table[states, k + 1]
        low = ((1 - share) * left[..., 0] + share * right[..., 0]) * (1 - 16 * UNIT) - TINY
        lines = [
            each[..., 1] + (each[..., 2] * _SLOPE_UNIT + _LEAST) * levels for each in (left, right)
        ]
        high = above(np.fmin(*lines), 4) + TINY
        return np.maximum(low, 0), np.fmin(high, self.f.magnitude()[states])

    def over(self, states: Indices, least: Floats, most: Floats) -> Ball:
        """G_s(x), for every x between two levels."""
        return between(self.bounds(states, least)[0], self.bounds(states, most)[1])

    @quietly
    def uncapped(self, states: Indices, least: Floats, most: Floats) -> Ball:
        """E[F; F ≤ x, S = s], for every x between two levels.

        It is where the tangent of G_s at x meets the axis, so chords to either side bound it.
        """
        least, most = np.minimum(least, _TOP), np.where(most < _TOP, most, np.inf)
        start, stop = self.bounds(states, least)[1], self.bounds(states, most)[1]
        low, high = np.zeros_like(start), stop
        for ratio in (1 + 2.0**-10, 1 + 2.0**-7, 1 + 2.0**-5, 1.125, 1.5, 4.0):
            before = self.bounds(states, least / ratio)[0]
            after = self.bounds(states, most * ratio)[0]
            rounding = 32 * UNIT * ratio * stop
            low = np.fmax(low, (ratio * before - start - rounding) / (ratio - 1))
            high = np.fmin(high, (ratio * stop - after + rounding) / (ratio - 1))
        return between(low, high)

    @quietly
    def estimates(self, states: Indices, levels: Floats) -> tuple[Floats, Floats, Floats]:
        """About G_s(x), its error and E[F; F ≤ x, S = s], at far less cost than enclosing them."""
        (low, high), k = self.bounds(states, levels), _cells(self.grid, levels)[0]
        left, right = self.table[states, k, 0], self.table[states, k + 1, 0]
        on_axis = left - (right - left) * (self.grid[k] / (self.grid[k + 1] - self.grid[k]))
        return (low + high) / 2, (high - low) / 2, np.where(levels < self.grid[-1], on_axis, right)

    @quietly
    def log10_chance(self, states: Indices, levels: Floats) -> Floats:
        """An estimate of log₁₀ P(F > x, S = s), which is the slope of G_s. It is −∞ for none."""
        k, share = _cells(self.grid, levels)
        slope = (1 - share) * self.table[states, k, 2] + share * self.table[states, k + 1, 2]
        known = (slope > 2.0**60 * TINY) & (levels <= self.grid[-1])
        return np.where(known, np.log10(slope) + math.log10(_SLOPE_UNIT), -np.inf)


@lru_cache(maxsize=1)
def capped_means(analysis: Analysis, top: float = _TOP) -> CappedMeans:
    """Bounds that are tight up to the level `top`. Raises `NoAnswer` if that is too much work."""
    equation = _equation(analysis)
    grid, stride, overlap, rounds = equation.plan(top)
    least_f, most_f = ends(equation.f)
    table = np.outer(most_f, [0.0, 1, 0])[:, None].repeat(len(grid), axis=1)
    whole = least_f * (1 - _SETTLED) - 1e-290
    with threads_for(len(table), wide=True):
        equation.iterate(grid, table, slice(0, 2), 2, 2)  # The first cell feeds its neighbours.
        for start in range(0, len(grid), stride):
            stop = min(start + stride, len(grid))
            equation.iterate(grid, table, slice(start, stop + overlap), stride, rounds)
            if stop > 1 and (table[:, stop - 1, 0] >= whole).all():
                break
    return CappedMeans(grid[:stop], table[:, :stop], equation.f)


def has_quick_table(analysis: Analysis) -> bool:
    """Whether `capped_means` takes little work. Raises `NoAnswer` where that does."""
    equation = _equation(analysis)
    grid, _, _, rounds = equation.plan(_TOP)
    return len(grid) * rounds * equation.size <= _QUICK_WORK


@lru_cache(maxsize=1)
def _equation(analysis: Analysis) -> "_Equation":
    """The tables of one problem share it."""
    analysis.require_dynamics()
    if analysis.weights.window is not None:
        raise analysis.algorithm.unsupported("the law of the follow-on trace")
    return _Equation(analysis)


def _cells(grid: Floats, levels: Floats) -> tuple[Indices, Floats]:
    """The cell of each level, and how far along it the level is. Past the grid, that is its end."""
    k = grid[1:-1].searchsorted(levels, "right")
    left = grid[k]
    return k, np.minimum(np.maximum((levels - left) / (grid[1:][k] - left), 0), 1)


def _interpolation(
    values: Floats, cells: Indices, share: Floats, repeated: bool
) -> Callable[[], Floats]:
    """Reads `values` as they are at each call. A matrix is quicker to apply, but slow to make."""
    if not repeated:
        along = share.repeat(3).reshape(*share.shape, 3)  # Broadcasting over three is slow.
        return lambda: values.take(cells, 0) * (1 - along) + values[1:].take(cells, 0) * along
    columns, shares = np.stack([cells, cells + 1], -1), np.stack([1 - share, share], -1)
    rows, shape = np.arange(0, columns.size + 1, 2), (cells.size, len(values))
    matrix = sparse.csr_array((shares.ravel(), columns.ravel(), rows), shape=shape)
    return lambda: (matrix @ values).reshape(*cells.shape, 3)


class _Equation:
    """Transitions with the same state, gain and next interest share a *source* to interpolate."""

    def __init__(self, analysis: Analysis) -> None:
        model, problem, weights = analysis.model, analysis.problem, analysis.weights
        self.analysis, self.f, self.d = analysis, model.f.enclosure(), ends(model.d.enclosure())
        self.interest = weights.interest.floats
        outcomes = Carry.of(model, "u").outcomes
        choices, there = problem.outcome_choice[outcomes], problem.successor[outcomes]
        gains = weights.floats.follow_on[choices] * weights.decay.floats[there]
        chances = problem.behavior.floats[choices] * problem.probability.floats[outcomes]
        # Complex numbers sort as pairs do, and much faster than rows.
        kinds, kind = np.unique(gains + 1j * self.interest[there], return_inverse=True)
        codes = kind * problem.n_states + problem.outcome_state[outcomes]
        sources, source = np.unique(codes, return_inverse=True)
        self.gains, self.added = kinds.real, kinds.imag
        self.kind, self.state = np.divmod(sources, problem.n_states)
        shape = problem.n_states, len(sources)
        mix = sparse.csr_array((chances * gains, (there, source)), shape=shape)
        self.size = (sum(shape) + mix.nnz / 10) / 2
        self.mix = mix.toarray() if 10 * mix.nnz > math.prod(shape) else mix

        inputs = problem.target, problem.behavior, problem.probability, weights.carrier("u")
        errors = [np.max(x.relative_error) for x in (*inputs, weights.decay, weights.interest)]
        self.slack = 4 * sum(errors) + 2 * UNIT * (np.bincount(there).max(initial=0) + 32)
        sizes = np.r_[gains, chances, self.interest[self.interest > 0]]
        if not (self.slack < 1e-8 and ((sizes > 1e-70) & (sizes < 1e70)).all()):
            raise NoAnswer("The problem's numbers are too extreme to bound the law of F in floats.")

    @cached_property
    def horizon(self) -> float:
        """The mean age of a term of F, at the state where that is most."""
        model = self.analysis.model
        ages = model.follow_on.solve_transposed(model.f).floats() / np.maximum(self.f.mid, TINY)
        return float(ages.max())

    def span(self, top: float) -> tuple[float, float]:
        """In log₁₀, from where F starts to where it has no mean left, or `top` is served."""
        positive = self.interest[self.interest > 0]
        least, most = (positive.min(), positive.max()) if len(positive) else (1, 1)
        sinks, most_gain = (self.gains < 1).any(), self.gains.max(initial=0)
        lasts = [math.log10(_TOP), math.log10(max(top, most)) + 0.1 + _WINDOW * sinks]
        if most_gain < 1:
            lasts.append(math.log10(2 * most / (1 - most_gain)))
        assert self.analysis.traces is not None
        if index := self.analysis.traces.follow_on.tail_index:
            lasts.append(math.log10(most * self.horizon) + _WINDOW + 9 / max(index - 1, 1e-9))
        return math.log10(least) - (6 if sinks and not self.interest.all() else 0), min(lasts)

    def plan(self, top: float) -> tuple[Floats, int, int, int]:
        """The grid; how many points a window settles, and looks past those; and its most rounds."""
        (first, last), least_gain = self.span(top), self.gains.min(initial=10)
        # Where every gain is well above 1, G at x needs G below x alone, and one pass is enough.
        marches = least_gain > 1.03
        rounds = 1 if marches else math.ceil(25 * self.horizon)
        cost = (last - first) * self.size
        passes = min(rounds, 1000)
        density = min(
            np.clip(_WORK / cost / passes**0.3, _COARSE, _FINEST),
            _MOST_WORK / cost / passes,
            _MOST_ENTRIES / (last - first) / len(self.interest),
        )
        if density < _COARSEST:
            raise NoAnswer("The problem is too large to bound the law of F.")
        levels = np.logspace(first, last, math.ceil((last - first) * density) + 1)
        kinks = np.unique(self.interest)
        grid = np.unique(np.r_[0, levels, kinks[:: 1 + len(kinks) // 500]])
        if marches and (stride := int(math.log10(least_gain) * density) - 1) > 0:
            return grid, stride, 0, 1
        window = math.ceil(_WINDOW * density)
        rounds = math.ceil(min(25 * self.horizon, 3 * _MOST_WORK / cost / density))
        return grid, window, window * int(least_gain < 1), rounds

    @quietly
    def iterate(self, grid: Floats, table: Floats, window: slice, kept: int, rounds: int) -> None:
        """Apply the equation to a window of the table, until its first `kept` points settle."""
        x, i, (least_d, most_d) = grid[window], self.interest[:, None], self.d
        k, share = _cells(grid, (x - self.added[:, None]) / self.gains[:, None])
        cells, share = k[self.kind] + len(grid) * self.state[:, None], share[self.kind]
        interpolate = _interpolation(table.reshape(-1, 3), cells, share, repeated=rounds > 1)
        down, up, gains = 1 - self.slack, 1 + self.slack, self.gains[self.kind, None]
        own = least_d[:, None] * np.minimum(i, x) * down - TINY
        steepest, capped = most_d[:, None] / _SLOPE_UNIT, x <= i
        part = table[:, window]
        for done in range(1, rounds + 1):
            before = part[:, :kept].copy() if done % 16 == 0 else None
            found = interpolate()
            found[..., 2] /= gains
            mixed = (self.mix @ found.reshape(len(found), 3 * len(x))).reshape(part.shape)
            slope = np.minimum(mixed[..., 2] * up + TINY, steepest)
            part[..., 0] = mixed[..., 0] * down + own
            part[..., 1] = (mixed[..., 1] + (steepest - slope) * _SLOPE_UNIT * i) * up + TINY
            part[..., 2] = slope * up
            if x[0] <= i.max():
                part[..., 1][capped] = 0
                np.copyto(part[..., 2], steepest, where=capped)
            if before is not None:
                change = np.abs(part[:, :kept] - before)[..., :2].max(axis=-1)
                low, f = before[..., 0], self.f.mid[:, None]
                if (change <= _SETTLED * (np.minimum(low, f - low) + 1e-3 * f) + 1e-290).all():
                    break
