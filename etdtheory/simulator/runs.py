"""The results of `simulate` and `sweep`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, overload

import numpy as np

from etdtheory.problem import PathLike, Problem
from etdtheory.result import Result, plain
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.storage import Stored, load, save
from etdtheory.status import with_status_line


def mean_and_error(values: Floats) -> tuple[Floats | None, Floats | None]:
    """Return the mean of a row per run and its standard error, where there are rows enough."""
    if not len(values):
        return None, None
    # Runs on their way to overflow have squares, and even sums, that are no floats.
    with np.errstate(all="ignore"):
        unit = np.ldexp(1.0, np.frexp(np.abs(values).max(axis=0))[1] - 1)
        values = values / unit
        mean = values.mean(axis=0) * unit
        if len(values) == 1:
            return mean, None
        # Equal runs differ from their rounded mean, but not from one another.
        return mean, (values - values[0]).std(axis=0, ddof=1) / np.sqrt(len(values)) * unit


def feature_sizes(problem: Problem) -> Floats:
    """Return the largest size that each feature has in any state."""
    return np.asarray(abs(problem.features.floats).max(axis=0).todense()).ravel()


@dataclass(frozen=True, eq=False, repr=False)
class Runs(Stored, Result):
    """Independent runs of one setting. From where a run overflowed, its rows are NaN.

    Attributes:
        problem, settings: What was simulated. `simulate(problem, **settings.to_dict())` repeats it.
        final: θ after the last step, as runs × n.
        average: The mean of θ from step `burn_in` to the last but one (3.6), as runs × n.
        steps: The steps that were recorded.
        theta, averages: θ and its average at those steps, as runs × records × n. Until the burn-in
            is over, the average is θ itself.
        diverged: For each run, whether it overflowed.
        episodes: For each run, how many episodes it finished. See `clock` for when it is None.

    >>> import etdtheory as etd
    >>> runs = etd.simulate(etd.load("five-state"), stepsize=0.001, steps=100, runs=4, record=3)
    >>> runs.steps.tolist(), runs.theta.shape
    ([0, 50, 100], (4, 3, 3))
    """

    view: ClassVar[str] = "runs"

    @property
    def times(self) -> Floats:
        """The recorded steps on the clock of the mean ODE ẋ = Cx + b, where step t lasts α_t.

        C and b count each episode's restart as a step, so with episodes a step lasts longer, by
        the factor 1/(1 − d(end)). That factor is estimated from the episodes of these runs.
        """
        restarts = 0 if self.episodes is None else self.episodes.mean()
        factor = 1 + restarts / max(self.settings.steps, 1)
        return factor * self.settings.stepsize.elapsed(self.steps)

    @property
    def has_grown_enormous(self) -> bool:
        """Whether a run with no ball ended over 1e8 times the problem's own scale, yet finite."""
        problem, theta0 = self.problem, self.settings.theta0
        # Values are compared, since small features make even the right θ large.
        unit = feature_sizes(problem)
        start = problem.theta0.floats if theta0 is None else theta0
        scales = problem.reward.floats, problem.reward_sd.floats, start * unit
        scale = max(float(np.abs(values).max(initial=1)) for values in scales)
        with np.errstate(over="ignore"):
            largest = np.abs(self.final[~self.diverged] * unit).max(initial=0)
        return self.settings.radius is None and bool(largest > 1e8 * scale)

    def estimate(self, values: Floats) -> tuple[Floats | None, Floats | None]:
        """Return the mean of a row per run and its standard error, without runs that diverged."""
        return mean_and_error(values[~self.diverged])

    def summary(self) -> dict[str, Any]:
        """Return this setting's record in the JSON."""
        verdict = self.settings.stepsize.assumption
        record = {
            "settings": self.settings.summary(),
            "stepsize_assumption": {
                "verdict": "holds" if verdict.holds else "fails",
                "reason": verdict.reason,
            },
            "diverged": int(self.diverged.sum()),
            "clock": self.clock,
            "episodes": None if self.episodes is None else float(self.episodes.mean()),
        }
        for name, values in ("final", self.final), ("average", self.average):
            mean, error = self.estimate(values)
            record[name] = {"mean": plain(mean), "standard_error": plain(error)}
        return record

    def to_dict(self) -> dict[str, Any]:
        return Sweep((self,)).to_dict()

    @with_status_line
    def save(self, path: PathLike) -> None:
        """Write an .npz file, which `load_runs` reads back, or a tidy .csv file."""
        save([self], path, is_sweep=False)

    def __repr__(self) -> str:
        settings = self.settings
        return f"<Runs of {settings.label}: {settings.runs} × {settings.steps:,} steps>"


@dataclass(frozen=True, eq=False)
class Sweep(Result, Sequence[Runs]):
    """A sequence of `Runs`, one for each setting, all on the same trajectories.

    >>> import etdtheory as etd
    >>> slow, fast = etd.sweep(etd.load("five-state"), stepsize=[0.001, 0.01], steps=100, runs=4)
    >>> (fast.average - slow.average).shape  # The differences are paired, run by run.
    (4, 3)
    """

    view: ClassVar[str] = "runs"

    results: tuple[Runs, ...]

    @overload
    def __getitem__(self, index: int) -> Runs: ...
    @overload
    def __getitem__(self, index: slice) -> "Sweep": ...
    def __getitem__(self, index: int | slice) -> "Runs | Sweep":
        return Sweep(self.results[index]) if isinstance(index, slice) else self.results[index]

    def __len__(self) -> int:
        return len(self.results)

    def to_dict(self) -> dict[str, Any]:
        return {"results": [runs.summary() for runs in self.results]}

    @with_status_line
    def save(self, path: PathLike) -> None:
        """Write an .npz file, which `load_runs` reads back, or a tidy .csv file."""
        save(self.results, path, is_sweep=True)


@with_status_line
def load_runs(path: PathLike) -> Runs | Sweep:
    """Read back the `Runs` or the `Sweep` that `save` wrote. No code in a file is ever run.

    Args:
        path: An .npz file of this release or an earlier one.

    >>> import etdtheory as etd
    >>> etd.simulate(etd.load("five-state"), stepsize=0.001, steps=100, runs=4).save("runs.npz")
    >>> etd.load_runs("runs.npz")
    <Runs of ETD(λ): 4 × 100 steps>
    """
    stored, is_sweep = load(path)
    results = tuple(Runs(**vars(each)) for each in stored)
    return Sweep(results) if is_sweep else results[0]
