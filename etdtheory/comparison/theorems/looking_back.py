"""Proposition A.3: the traces against those that look back only 2K steps."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.comparison.doubts import Cause, heavy_tails, unless_enough
from etdtheory.comparison.theorems.gathering import gather
from etdtheory.comparison.theorems.measurements import SMALL, Curve, Measurement, vanishing
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.comparison.theorems.traces import scaled
from etdtheory.errors import NoAnswer
from etdtheory.simulator import Traces

_MOST_KEPT = 2**21
"""Of K times the runs, since their last steps are stored."""


class Recent:
    """The states, ratios and F of `length` steps, up to each run's own end, and then its e."""

    def __init__(self, ends: Indices, length: int, n: int) -> None:
        self.first, self.ends = ends - length + 1, ends
        self.kept, self.e = np.zeros((len(ends), 3, length)), np.zeros((len(ends), n))

    def add(self, piece: Traces) -> None:
        steps = piece.steps[:, None]
        t, run = np.nonzero((self.first <= steps) & (steps <= self.ends))
        values = [each[t, run] for each in (piece.states, piece.carried, piece.F)]
        self.kept[run, :, piece.steps[t] - self.first[run]] = np.transpose(values)
        t, run = np.nonzero(steps == self.ends)
        self.e[run] = piece.e[t, run]

    def rows(self) -> Floats:
        return np.hstack([self.kept.reshape(len(self.e), -1), self.e])


def _doublings(steps: int) -> int:
    return int(np.log2(max(steps, 256)))


def short_memory(setup: Setup) -> Iterator[Measurement]:
    """The sums that define F and e, each cut to K + 1 terms, against the full traces."""
    problem, weights, units = setup.problem, setup.analysis.weights, setup.trace_units
    if not weights.algorithm.uses_ratios:
        raise weights.algorithm.unsupported("traces that look back 2K steps")
    most = _doublings(min(setup.budget // 1000, _MOST_KEPT) // setup.runs)
    doublings = np.linspace(1, most, 5).round().astype(int)
    Ks = 2**doublings - 1
    length, n = 2 * int(Ks[-1]) + 1, problem.n_features
    # At one time for all, a periodic chain would show only one of its phases.
    rng = np.random.default_rng(setup.experiment.seed)
    rows = gather(
        setup,
        lambda runs: Recent(rng.integers(4 * length, 5 * length, runs), length, n),
        setup.experiment.traces(5 * length, setup.runs),
        skip=3 * length,
    )
    visited, ratios, F = rows[:, :-n].reshape(-1, 3, length).swapaxes(0, 1)
    states = visited.astype(np.intp)
    interest, lambda_ = weights.interest.floats[states], problem.lambda_.floats[states]
    before = np.roll(ratios, 1, axis=1)
    carry = lambda_ * problem.gamma.floats[states] * before
    misses = []
    with np.errstate(all="ignore"):
        full = scaled(rows[:, -n:], F[:, -1], units)
        for K, count in zip(Ks, doublings, strict=True):
            short_F, follow = interest, weights.decay.floats[states] * before
            for terms in 2 ** np.arange(count):
                short_F = short_F + follow * np.roll(short_F, terms, axis=1)
                follow = follow * np.roll(follow, terms, axis=1)
            M = (lambda_ * interest + (1 - lambda_) * short_F)[:, -K - 1 :]
            kept = np.c_[np.cumprod(carry[:, : -K - 1 : -1], axis=1)[:, ::-1], np.ones(len(M))]
            places = np.repeat(np.arange(len(M)), K + 1), states[:, -K - 1 :].ravel()
            visits = sparse.csr_array(((M * kept).ravel(), places), (len(M), problem.n_states))
            short = scaled((visits @ problem.features.floats).toarray(), short_F[:, -1], units)
            misses.append(np.linalg.norm(full - short, axis=1))
        if not (size := np.linalg.norm(full, axis=1).mean()):
            raise NoAnswer("The traces were 0 in every run, so there is nothing to approximate.")
        curve = Curve.of_means("K", Ks, np.transpose(misses) / size)
    doubts = heavy_tails(setup.scales)
    if setup.scales is not None:  # What is older than K steps may come from paths no run takes.
        needed, storable = 4 * setup.scales.memory, 2 ** _doublings(_MOST_KEPT // setup.runs) - 1
        doubts += unless_enough(Cause.LONG_MEMORY, Ks[-1], needed)
        doubts += unless_enough(Cause.TOO_MUCH_TO_STORE, storable, needed)
    yield vanishing("relative error of traces that look back 2K steps", curve, SMALL, doubts)
