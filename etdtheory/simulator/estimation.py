"""Means along runs: those that tend to C, b and m (Theorem 2.3), and the mean update at a θ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.result import Progress, Result, plain
from etdtheory.simulator.engine import Engine
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.simd import within
from etdtheory.simulator.kernel.tally import tally
from etdtheory.simulator.runs import mean_and_error
from etdtheory.simulator.settings import TraceSettings, Variant, choose_traces, with_lambdas
from etdtheory.simulator.simulation import MOST_RECORDED, recorded_steps
from etdtheory.simulator.stepsize import Constant
from etdtheory.simulator.streaming import pieces
from etdtheory.simulator.threads import Tally, in_threads, read_threads

_MOST_TALLIED = 2**22
"""The emphasis is estimated if its records have at most this many entries."""


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(Result):
    """Each run's means over the steps from `burn_in` up to each recorded step.

    C, b and m count each episode's restart as a step, so the sums are divided by the number of
    steps and restarts together.
    """

    view: ClassVar[str] = "trajectory"

    problem: Problem
    settings: TraceSettings
    variant: Variant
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
        settings = self.settings.summary() | self.variant.to_dict()
        del settings["perturbation"]
        means = {"C": self.running_C, "b": self.running_b, "emphasis": self.running_emphasis}
        record: dict[str, Any] = {"settings": settings}
        for name, values in means.items():
            mean, error = (None, None) if values is None else mean_and_error(values[:, -1])
            record[name] = {"mean": mean, "standard_error": error}
        return plain(record | {"theta": {"mean": self.theta, "standard_error": self.theta_error}})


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
    cuts = "truncate", "K", "psi"
    chosen, variant = choose_traces(problem, settings, cuts), Variant.read(*map(settings.get, cuts))
    if variant.truncate == "increment":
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
    engine, threads = Engine(with_lambdas(problem, [chosen]), [chosen]), read_threads(threads)
    Phi, gamma = engine.features.matrix, engine.problem.gamma.floats.copy()
    rows = Phi.indptr.astype(np.uint64), Phi.indices.astype(np.uint32), Phi.data.copy()
    sums = np.zeros((*shape, n + 1, n))
    visits = np.zeros((*shape, N if chosen.runs * len(marks) * N <= _MOST_TALLIED else 0))
    restarts, end = np.zeros(shape), engine.sampler.end

    def work(runs: range) -> Tally:
        own = slice(runs.start, runs.stop)
        for made, piece in pieces(engine, runs, chosen.burn_in):
            yield made
            if piece is None:
                continue
            e = _truncated(piece.e, variant)
            intervals = np.searchsorted(marks, piece.steps, side="right")
            path = piece.states, piece.successors, piece.w, piece.rewards, piece.M
            e = np.ascontiguousarray(e)
            totals = sums[own], visits[own], restarts[own]
            tally(rows, gamma, end, path, e, intervals, np.zeros(n), totals)

    batches = engine.batches(range(chosen.runs), threads)
    in_threads(work, batches, threads, progress, chosen.runs * chosen.steps)
    if visits.size and problem.end is not None:  # There F, and so M, is the interest.
        visits[..., end] = restarts * engine.groups[0].rates["interest"][end]
    counts = (marks - chosen.burn_in + restarts.cumsum(axis=1))[..., None]
    with np.errstate(all="ignore"):  # A trace that overflowed shows in the result.
        means = np.cumsum(sums, axis=1, out=sums)
        means /= counts[..., None]
        emphasis = np.cumsum(visits, axis=1) / counts if visits.size else None
    C, b = means[:, :, :n].swapaxes(2, 3), means[:, :, n]
    return LeastSquares(engine.problem, chosen, variant, marks, C, b, emphasis)


def _truncated(e: Floats, variant: Variant) -> Floats:
    """ψ_K of each trace on the last axis."""
    if variant.K is None:
        return e
    if variant.psi == "clip":
        return np.clip(e, -variant.K, variant.K)
    return within(e, variant.K * np.sqrt(e.shape[-1]))


def mean_update(
    problem: Problem,
    settings: TraceSettings,
    thetas: Floats,
    variants: Sequence[Variant] = (Variant(),),
    threads: int | None = None,
    progress: Progress | None = None,
) -> Floats:
    """Return each run's mean of the update Y, with θ held at each of `thetas`, after the burn-in.

    The result is variants × thetas × runs × n, and all of it comes from the same traces, so
    differences have little noise. Without truncation it tends to (Cθ + b)/(1 − d(end)), since the
    mean is over the environment's transitions. With truncation, h̄_K(θ) of (3.5) stands for Cθ + b.
    A run whose trace overflowed has entries that are not finite.
    """
    each = [
        settings.learning(Constant(1), None, variant, x) for variant in variants for x in thetas
    ]
    engine = Engine(with_lambdas(problem, each), each, holds=True)
    last = np.array([settings.steps])
    sums = engine.run(range(settings.runs), last, read_threads(threads), progress).iterates[:, 0]
    means = sums / (settings.steps - settings.burn_in)
    return means.reshape(len(variants), len(thetas), settings.runs, problem.n_features)
