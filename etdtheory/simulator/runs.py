"""The results of `simulate` and `sweep`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, overload

import numpy as np
from numpy.typing import NDArray

from etdtheory.problem import Problem
from etdtheory.result import Result, plain
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.settings import Settings

if TYPE_CHECKING:
    from etdtheory.problem import PathLike


def mean_and_error(values: Floats) -> tuple[Floats | None, Floats | None]:
    """The mean of a row per run and its standard error, where there are rows enough."""
    if not len(values):
        return None, None
    # Runs on their way to overflow have squares, and even sums, that are no floats.
    with np.errstate(all="ignore"):
        unit = np.ldexp(1.0, np.frexp(np.abs(values).max(axis=0))[1] - 1)
        values = values / unit
        error = values.std(axis=0, ddof=1) / np.sqrt(len(values)) if len(values) > 1 else None
        return values.mean(axis=0) * unit, None if error is None else error * unit


@dataclass(frozen=True, eq=False, repr=False)
class Runs(Result):
    """Independent runs of one setting. From where a run overflowed, its rows are NaN."""

    view: ClassVar[str] = "runs"

    problem: Problem
    settings: Settings
    final: Floats
    """θ after the last step: runs × n."""
    average: Floats
    """The mean of the iterates from step `burn_in` to the last but one (3.6): runs × n."""
    steps: NDArray[np.int64]
    """The steps that were recorded."""
    theta: Floats
    """θ at those steps: runs × records × n."""
    averages: Floats
    """The averaged iterate at those steps. Until the burn-in is over, it is θ itself."""
    diverged: NDArray[np.bool_]
    """For each run, whether it overflowed."""
    episodes: NDArray[np.int64] | None
    """For each run, how many episodes it finished. None if that was not saved: see `clock`."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # Unpickled arrays are writable.

    @property
    def clock(self) -> Literal["transitions", "transitions and restarts"]:
        """What the steps count. Only episodic runs saved in format 1 counted restarts too."""
        return "transitions and restarts" if self.episodes is None else "transitions"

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
        unit = np.asarray(abs(problem.features.floats).max(axis=0).todense()).ravel()
        start = problem.theta0.floats if theta0 is None else theta0
        scales = problem.reward.floats, problem.reward_sd.floats, start * unit
        scale = max(float(np.abs(values).max(initial=1)) for values in scales)
        with np.errstate(over="ignore"):
            largest = np.abs(self.final[~self.diverged] * unit).max(initial=0)
        return self.settings.radius is None and bool(largest > 1e8 * scale)

    def estimate(self, values: Floats) -> tuple[Floats | None, Floats | None]:
        """The mean of a row per run and its standard error, without the runs that diverged."""
        return mean_and_error(values[~self.diverged])

    def summary(self) -> dict[str, Any]:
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

    def save(self, path: "PathLike") -> None:
        """Write an .npz file, which `load_runs` reads back, or a tidy .csv file."""
        from etdtheory.simulator.storage import save

        save(self, path)

    def __repr__(self) -> str:
        settings = self.settings
        return f"<Runs of {settings.label}: {settings.runs} × {settings.steps:,} steps>"


@dataclass(frozen=True, eq=False)
class Sweep(Result, Sequence[Runs]):
    """The runs of several settings on the same trajectories, in order."""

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

    def save(self, path: "PathLike") -> None:
        """Write an .npz file, which `load_runs` reads back, or a tidy .csv file."""
        from etdtheory.simulator.storage import save

        save(self, path)
