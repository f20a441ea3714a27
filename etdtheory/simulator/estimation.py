"""Emphatic least squares: running means that tend to C, b and m (Theorem 2.3, Corollary 2.1)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.result import Progress, Result, plain
from etdtheory.simulator.engine import Plan
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.simd import within
from etdtheory.simulator.kernel.tally import tally
from etdtheory.simulator.runs import mean_and_error
from etdtheory.simulator.settings import Settings, choose_settings
from etdtheory.simulator.simulation import MOST_RECORDED, recorded_steps, with_lambdas
from etdtheory.simulator.streaming import paces
from etdtheory.simulator.threads import Tally, in_threads, read_threads

_MOST_TALLIED = 2**22
"""The emphasis is estimated if its records have at most this many entries."""


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(Result):
    """Each run's means over the steps from `burn_in` up to each recorded step.

    C, b and m count each episode's restart as a step, so the sums are divided by the number of
    steps and restarts together.
    """

    view: ClassVar[str] = "least_squares"

    problem: Problem
    settings: Settings
    steps: NDArray[np.int64]
    running_C: Floats
    """The mean of e ρ (γ′φ′ − φ)ᵀ: runs × records × n × n. With truncation, ψ_K(e) stands for e."""
    running_b: Floats
    """The mean of e ρ R: runs × records × n."""
    running_emphasis: Floats | None
    """The mean of M·1{S = s}: runs × records × N. None where that would be too large."""

    @property
    def C(self) -> Floats:
        """Over all the runs and steps, as are `b` and `emphasis`."""
        return self.running_C[:, -1].mean(axis=0)

    @property
    def b(self) -> Floats:
        return self.running_b[:, -1].mean(axis=0)

    @property
    def emphasis(self) -> Floats | None:
        return None if self.running_emphasis is None else self.running_emphasis[:, -1].mean(axis=0)

    @cached_property
    def _solution(self) -> tuple[Floats | None, Floats | None]:
        if not (np.isfinite(self.C).all() and np.isfinite(self.b).all()):
            return None, None
        # Sums of many terms round far more than one product does.
        # Each feature is in its own unit, or a small one would be taken for such rounding.
        unit = np.asarray(abs(self.problem.features.floats).max(axis=0).todense()).ravel()
        unit[unit == 0] = 1
        left, sizes, right = np.linalg.svd(self.C / unit / unit[:, None])
        kept = sizes > 1e-11 * sizes[0]
        inverse = (right[kept] / unit).T @ (left[:, kept] / sizes[kept]).T / unit
        free = np.linalg.qr((right[~kept] / unit).T)[0]
        inverse -= free @ (free.T @ inverse)
        theta = -inverse @ self.b
        residuals = self.running_C[:, -1] @ theta + self.running_b[:, -1]
        return theta, mean_and_error(residuals @ inverse.T)[1]

    @property
    def theta(self) -> Floats | None:
        """The solution of Cθ + b = 0 of least norm. None if a trace overflowed."""
        return self._solution[0]

    @property
    def theta_error(self) -> Floats | None:
        """Its standard error, to first order. None for one run."""
        return self._solution[1]

    def to_dict(self) -> dict[str, Any]:
        unused = ("stepsize", "radius", "perturbation", "theta0")
        settings = {k: v for k, v in self.settings.to_dict().items() if k not in unused}
        means = {"C": self.running_C, "b": self.running_b, "emphasis": self.running_emphasis}
        record: dict[str, Any] = {"settings": settings}
        for name, values in means.items():
            mean, error = (None, None) if values is None else mean_and_error(values[:, -1])
            record[name] = {"mean": mean, "standard_error": error}
        return plain(record | {"theta": {"mean": self.theta, "standard_error": self.theta_error}})


def psi(vectors: Floats, K: float, form: str = "scale") -> Floats:
    """ψ_K of each vector on the last axis, for statistics of a stream."""
    if form == "clip":
        return np.clip(vectors, -K, K)
    return within(vectors, K * np.sqrt(vectors.shape[-1]))


def least_squares(
    problem: Problem,
    *,
    record: Any = 1,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> LeastSquares:
    """Estimate C, b and m from the trajectories and traces that `simulate` has with this seed.

    The settings are those of `simulate` that bear on the traces. With truncate="trace" the
    estimates are of C_K and b_K. The last step is always recorded.
    """
    for name in sorted(settings.keys() & {"stepsize", "radius", "perturbation", "theta0"}):
        raise ProblemError(f"{name} is no setting of least_squares, which has no iterates.")
    chosen = choose_settings(problem, stepsize=1e-150, **settings)
    if chosen.truncate == "increment":
        raise ProblemError("truncate: a truncated increment has no C and b. Use 'trace', or none.")
    if chosen.steps == 0:
        raise ProblemError("steps: got 0, expected at least 1 to take a mean over.")
    n, N = problem.n_features, problem.n_states
    marks = np.union1d(recorded_steps(record, chosen.steps, 1, 1), [chosen.steps])
    marks = marks[marks > chosen.burn_in]
    shape = chosen.runs, len(marks)
    if chosen.runs * len(marks) * n * n > MOST_RECORDED:
        raise ProblemError(
            f"{shape[0]:,} runs × {shape[1]:,} records of C take over 8 GiB. Use fewer."
        )
    plan, threads = Plan(with_lambdas(problem, [chosen]), [chosen]), read_threads(threads)
    Phi, gamma = plan.features.matrix, plan.problem.gamma.floats.copy()
    rows = Phi.indptr.astype(np.uint64), Phi.indices.astype(np.uint32), Phi.data.copy()
    sums = np.zeros((*shape, n + 1, n))
    visits = np.zeros((*shape, N if chosen.runs * len(marks) * N <= _MOST_TALLIED else 0))
    restarts, end = np.zeros(shape), plan.sampler.end

    def work(runs: range) -> Tally:
        own = slice(runs.start, runs.stop)
        for made, piece in paces(plan, runs, chosen.burn_in):
            yield made
            if piece is None:
                continue
            e = piece.e if chosen.K is None else psi(piece.e, chosen.K, chosen.psi or "scale")
            intervals = np.searchsorted(marks, piece.steps, side="right")
            path = piece.states, piece.successors, piece.ratios, piece.rewards, piece.M
            e = np.ascontiguousarray(e)
            totals = sums[own], visits[own], restarts[own]
            tally(rows, gamma, end, path, e, intervals, np.zeros(n), totals)

    batches = plan.batches(range(chosen.runs), threads)
    in_threads(work, batches, threads, progress, chosen.runs * chosen.steps)
    if visits.size and problem.end is not None:  # There F, and so M, is the interest.
        visits[..., end] = restarts * plan.families[0].rates["interest"][end]
    counts = (marks - chosen.burn_in + restarts.cumsum(axis=1))[..., None]
    with np.errstate(all="ignore"):  # A trace that overflowed shows in the result.
        means = np.cumsum(sums, axis=1, out=sums)
        means /= counts[..., None]
        emphasis = np.cumsum(visits, axis=1) / counts if visits.size else None
    C, b = means[:, :, :n].swapaxes(2, 3), means[:, :, n]
    return LeastSquares(plan.problem, chosen, marks, C, b, emphasis)
