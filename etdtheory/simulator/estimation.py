"""Means along runs: those that tend to C, b and m (Theorem 2.3), and the mean update at a θ."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.messages import unexpected
from etdtheory.result import Progress, Result, plain
from etdtheory.simulator.engine import Engine, Marks
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.kernel.tally import tally
from etdtheory.simulator.look_ahead import can_look_ahead
from etdtheory.simulator.reweighted import looked_ahead_matrices, reweighted_matrices
from etdtheory.simulator.runs import feature_sizes, mean_and_error
from etdtheory.simulator.settings import TraceSettings, Variant, choose_traces, with_lambdas
from etdtheory.simulator.simulation import MOST_RECORDED, recorded_steps
from etdtheory.simulator.streaming import Traces, pieces
from etdtheory.simulator.tables import compressed_rows
from etdtheory.simulator.threads import Tally, in_threads, read_threads

_MOST_TALLIED = 2**22
"""The emphasis is estimated if its records have at most this many entries."""
_MOST_BY_STATE = 2**18
"""The entries that one run's sums by state may have."""

Means = tuple[Floats, Floats, Floats | None]
"""The running C, b and emphasis of `LeastSquares`."""


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(Result):
    """Each run's means over the steps from `burn_in` up to each recorded step.

    C, b and m count each episode's restart as a step, so the sums are divided by the number of
    steps and restarts together. The weight w of the update is ρ in ETD(λ).

    Attributes:
        steps: The steps that were recorded.
        running_C: The mean of e w (γ′φ′ − φ)ᵀ, as runs × records × n × n. With truncation, ψ_K(e)
            stands for e.
        running_b: The mean of e w R, as runs × records × n.
        running_emphasis: The mean of M·1{S = s}, as runs × records × N, unless that is too large.
        reweighted: Whether the means are from reweighted runs.

    >>> import etdtheory as etd
    >>> fit = etd.least_squares(etd.load("five-state"), steps=1000, runs=4, record=[500])
    >>> fit.steps.tolist(), fit.running_b.shape
    ([500, 1000], (4, 2, 3))
    """

    view: ClassVar[str] = "trajectory"

    problem: Problem
    settings: TraceSettings
    variant: Variant
    steps: NDArray[np.int64]
    running_C: Floats
    running_b: Floats
    running_emphasis: Floats | None
    reweighted: bool = False

    @classmethod
    def of(
        cls, problem: Problem, settings: dict[str, object], record: int | Collection[int],
        reweighted: bool, threads: int | None, progress: Progress | None,
    ) -> Self:  # fmt: skip
        """Make the runs. The public `least_squares` describes the arguments."""
        chosen, variant, marks = _read(problem, settings, record)
        if not isinstance(reweighted, bool | np.bool_):
            raise unexpected("reweighted", reweighted, "True or False")
        (problem,) = with_lambdas(problem, [chosen])
        means = _Means(problem, chosen, variant, marks, read_threads(threads), progress)
        found = means.reweighted() if reweighted else means.ordinary()
        return cls(problem, chosen, variant, marks, *found, reweighted=bool(reweighted))

    @property
    def C(self) -> Floats:
        """The estimate of C from all the runs and steps."""
        return self.running_C[:, -1].mean(axis=0)

    @property
    def b(self) -> Floats:
        """The estimate of b from all the runs and steps."""
        return self.running_b[:, -1].mean(axis=0)

    @property
    def emphasis(self) -> Floats | None:
        """The estimate of m from all the runs and steps, or None if it was not recorded."""
        return None if self.running_emphasis is None else self.running_emphasis[:, -1].mean(axis=0)

    @cached_property
    def _solution(self) -> tuple[Floats | None, Floats | None]:
        if not (np.isfinite(self.C).all() and np.isfinite(self.b).all()):
            return None, None
        # Sums of many terms round far more than one product does.
        # Each feature is in its own unit, or a small one would be taken for such rounding.
        unit = feature_sizes(self.problem)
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
        """The standard error of `theta`, to first order. None for a single run.

        It shows only the noise of what the runs have met, so look at `is_settled` too.
        """
        return self._solution[1]

    def to_dict(self) -> dict[str, Any]:
        settings = self.settings.summary() | self.variant.to_dict()
        del settings["perturbation"]
        means = {"C": self.running_C, "b": self.running_b, "emphasis": self.running_emphasis}
        record: dict[str, Any] = {"settings": settings, "reweighted": self.reweighted}
        for name, values in means.items():
            mean, error = (None, None) if values is None else mean_and_error(values[:, -1])
            record[name] = {"mean": mean, "standard_error": error}
        return plain(record | {"theta": {"mean": self.theta, "standard_error": self.theta_error}})


def _read(
    problem: Problem, settings: dict[str, object], record: int | Collection[int]
) -> tuple[TraceSettings, Variant, Marks]:
    for name in sorted(settings.keys() & {"stepsize", "radius", "perturbation", "theta0"}):
        raise ProblemError(f"{name} is no setting of least_squares, which has no iterates.")
    cuts = "truncate", "K", "psi"
    chosen, variant = choose_traces(problem, settings, cuts), Variant.read(*map(settings.get, cuts))
    if variant.truncate == "increment":
        raise ProblemError("truncate: a truncated increment has no C and b. Use 'trace', or none.")
    if chosen.steps == 0:
        raise ProblemError("steps: got 0, expected at least 1 to take a mean over.")
    marks = np.union1d(recorded_steps(record, chosen.steps, 1, 1), [chosen.steps])
    marks = marks[marks > chosen.burn_in]
    if chosen.runs * len(marks) * problem.n_features**2 > MOST_RECORDED:
        raise ProblemError(
            f"{chosen.runs:,} runs × {len(marks):,} records of C take over 8 GiB. Use fewer."
        )
    return chosen, variant, marks


@dataclass(frozen=True, eq=False)
class _Means:
    """The two ways to estimate the running means. The problem already has the settings' λ."""

    problem: Problem
    settings: TraceSettings
    variant: Variant
    marks: Marks
    threads: int
    progress: Progress | None

    @property
    def has_emphasis(self) -> bool:
        return self.settings.runs * len(self.marks) * self.problem.n_states <= _MOST_TALLIED

    def reweighted(self) -> Means:
        problem, variant, marks = self.problem, self.variant, self.marks.tolist()
        chosen, threads = replace(self.settings, lambda_=None), self.threads
        if variant.K is None and can_look_ahead(problem):
            return looked_ahead_matrices(
                problem, chosen, marks, self.has_emphasis, threads=threads, progress=self.progress
            )
        found = reweighted_matrices(
            problem, chosen, [variant.K or inf], variant.psi or "scale",
            marks=marks, with_emphasis=self.has_emphasis, threads=threads, progress=self.progress,
        )  # fmt: skip
        return found.C[0], found.b[0], found.emphasis

    def ordinary(self) -> Means:
        problem, chosen, marks = self.problem, self.settings, self.marks
        engine, shape = Engine([problem], [chosen]), (chosen.runs, len(marks))
        n, N = problem.n_features, problem.n_states
        Phi, gamma = engine.features.matrix, problem.gamma.floats.copy()
        by_state = _sums_by_state(Phi, chosen.steps - chosen.burn_in, len(marks))
        rows = compressed_rows(eye_array(N, format="csr") if by_state else Phi)
        sums = np.zeros((*shape, n + 1, n))
        visits = np.zeros((*shape, N if self.has_emphasis else 0))
        restarts, end = np.zeros(shape), engine.sampler.end

        def work(runs: range) -> Tally:
            own = slice(runs.start, runs.stop)
            found = np.zeros((len(runs), len(marks), N + 1, n)) if by_state else sums[own]
            for made, piece in pieces(engine, runs, chosen.burn_in):
                yield made
                if piece is None:
                    continue
                intervals = np.searchsorted(marks, piece.steps, side="right")
                path = piece.states, piece.successors, piece.w, piece.rewards, piece.M
                e = np.ascontiguousarray(self.variant.psi_K(piece.e))
                totals = found, visits[own], restarts[own]
                tally(rows, gamma, end, path, e, intervals, np.zeros(N if by_state else n), totals)
            if by_state:
                by_feature = Phi.T @ np.moveaxis(found[:, :, :N], 2, 0).reshape(N, -1)
                sums[own, :, :n] = np.moveaxis(by_feature.reshape(n, len(runs), -1, n), 0, 2)
                sums[own, :, n] = found[:, :, N]

        batches = engine.batches(range(chosen.runs), self.threads)
        in_threads(work, batches, self.threads, self.progress, chosen.runs * chosen.steps)
        if visits.size and problem.end is not None:  # There F, and so M, is the interest.
            visits[..., end] = restarts * engine.groups[0].rates["interest"][end]
        counts = (marks - chosen.burn_in + restarts.cumsum(axis=1))[..., None]
        with np.errstate(all="ignore"):  # A trace that overflowed shows in the result.
            means = np.cumsum(sums, axis=1, out=sums)
            means /= counts[..., None]
            emphasis = np.cumsum(visits, axis=1) / counts if visits.size else None
        return means[:, :, :n].swapaxes(2, 3), means[:, :, n], emphasis


def _sums_by_state(Phi: csr_array, steps: int, records: int) -> bool:
    """Whether to sum e by state, and multiply by Φ once for each record.

    A step then costs n and not n², which pays if rows are long and states are met many times.
    """
    N, n = Phi.shape
    return Phi.nnz >= 8 * N and 4 * N * records <= steps and N * n * records <= _MOST_BY_STATE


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
    A run whose trace overflowed has entries that are not finite. The settings are not checked.

    >>> import etdtheory as etd
    >>> mean_update(etd.load("five-state"), TraceSettings(steps=100, runs=4), np.eye(3)[:2]).shape
    (1, 2, 4, 3)
    """
    engine, threads = Engine(with_lambdas(problem, [settings]), [settings]), read_threads(threads)
    values = engine.features.matrix @ np.transpose(thetas)
    ahead = engine.problem.gamma.floats[:, None] * values
    sums = np.zeros((len(variants), len(thetas), settings.runs, problem.n_features))

    @np.errstate(all="ignore")
    def add(piece: Traces, own: slice) -> None:
        errors = piece.rewards[..., None] + ahead[piece.successors] - values[piece.states]
        errors *= piece.w[..., None]
        for total, variant in zip(sums[:, :, own], variants, strict=True):
            if variant.truncate == "increment":
                for k, at_theta in enumerate(total):
                    at_theta += variant.psi_K(piece.e * errors[..., k, None]).sum(axis=0)
            else:
                total += np.einsum("trk,trj->krj", errors, variant.psi_K(piece.e), optimize=True)

    def work(runs: range) -> Tally:
        for made, piece in pieces(engine, runs, settings.burn_in):
            yield made
            if piece is not None:
                add(piece, slice(runs.start, runs.stop))

    batches = engine.batches(range(settings.runs), threads)
    in_threads(work, batches, threads, progress, settings.runs * settings.steps)
    return sums / (settings.steps - settings.burn_in)
