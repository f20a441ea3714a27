"""Theorem 2.3: the running means of the update's terms, against C, b and m."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from etdtheory.algebra.arithmetic import Floats, Indices
from etdtheory.answer import NO
from etdtheory.comparison.doubts import rare_updates
from etdtheory.comparison.sizes import transition_share
from etdtheory.comparison.theorems import branches
from etdtheory.comparison.theorems.gathering import affordable_marks, sums
from etdtheory.comparison.theorems.measurements import SMALL, STEP, Curve, Measurement, vanishing
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.simulator import Traces
from etdtheory.theory.outcomes import Outcomes, feature_lengths

_MOST_DIRECTIONS = 8
"""With more features, C is tried along so many random directions. No run keeps an n×n matrix."""
_MOST_GROUPS = 256
"""With more states, their emphasis is added up in so many groups."""


def running_means(setup: Setup) -> Iterator[Measurement]:
    problem, analysis = setup.problem, setup.analysis
    if analysis.C is None:
        analysis.require_dynamics()
    n, N = problem.n_features, problem.n_without_end
    k, groups = min(n, _MOST_DIRECTIONS), min(N, _MOST_GROUPS)
    directions = np.linalg.qr(np.random.default_rng(setup.experiment.seed).normal(size=(n, k)))[0]
    group, reweights = np.arange(N) * groups // N, setup.reweights and branches.can_end(setup)
    sample = branches.means_of_terms if reweights else _means_of_terms
    marks, C, b, m = sample(setup, directions, group)
    if setup.reweights:
        doubts = branches.doubts(setup, on_updates=True)
    else:
        doubts = rare_updates(setup.scales, marks[-2], setup.runs)

    @np.errstate(all="ignore")
    def error(name: str, means: Floats, truth: Floats, size: float) -> Measurement:
        misses = (means - truth) / size
        if reweights:
            quantity = f"relative distance of the long-run mean of {name}"
            curve = Curve.of_pooled(STEP, marks, misses)
            return branches.reweighted(vanishing(quantity, curve, SMALL, doubts))
        curve = Curve.of_means(STEP, marks, np.linalg.norm(misses, axis=-1))
        return vanishing(f"relative distance of the running mean of {name}", curve, SMALL, doubts)

    # A mean that is 0 has no size of its own, so the size of its terms stands in.
    lengths, longest = feature_lengths(problem)
    trace = longest * analysis.emphasis @ lengths
    outcomes = Outcomes(analysis)
    reward = outcomes.rewards @ (outcomes.shares * outcomes.weights)
    w = "ρ" if analysis.weights.update is None else "w"
    along = f", along {k} random directions" if k < n else ""
    for name, found, truth, array, terms in [
        (
            f"e{w}(γ′φ′ − φ)ᵀ from C{along}",
            C,
            (analysis.C @ directions).T.ravel(),
            analysis.model.C,
            longest,
        ),
        (f"e{w}R from b", b, analysis.b, analysis.model.b, reward),
    ]:
        nonzero = array.is_zero() is NO
        if size := linalg.norm(truth) if nonzero else trace * terms:
            yield error(name, found, truth, size)
    truth = np.bincount(group, analysis.emphasis[:N]).astype(float)
    pooled = f", in {groups} groups of states" if groups < N else ""
    yield error(f"M·1{{S = s}} from m(s){pooled}", m, truth, linalg.norm(truth))


def _means_of_terms(
    setup: Setup, directions: Floats, group: Indices
) -> tuple[Indices, Floats, Floats, Floats]:
    """As `branches.means_of_terms`, from ordinary runs with far first traces."""
    problem, (n, k), groups = setup.problem, directions.shape, group[-1] + 1
    values = problem.features.floats @ directions
    ahead = values * problem.gamma.floats[:, None]

    def summed(piece: Traces, rows: slice) -> Floats:
        states, runs = piece.states[rows], piece.F.shape[1]
        terms = np.empty((*states.shape, k + 1))
        terms[..., :k] = ahead.take(piece.successors[rows], axis=0) - values.take(states, axis=0)
        terms[..., k] = piece.rewards[rows]
        terms *= piece.w[rows, :, None]
        updates = terms.transpose(1, 2, 0) @ piece.e[rows].swapaxes(0, 1)
        cells = (group[states] + groups * np.arange(runs)).ravel()
        emphasis = np.bincount(cells, piece.M[rows].ravel(), runs * groups)
        return np.hstack([updates.reshape(runs, -1), emphasis.reshape(runs, -1)])

    marks = affordable_marks(setup, cost=20 + k, least=4)
    totals = sums(setup, marks, summed, setup.far_traces)
    with np.errstate(all="ignore"):  # C, b and m count each episode's restart as a step.
        means = np.cumsum(totals, axis=1, out=totals)
        means *= transition_share(setup.analysis) / marks[:, None]
    C, b, m = np.split(means, [k * n, (k + 1) * n], axis=-1)
    return marks, C, b, m
