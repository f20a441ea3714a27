"""What a comparison finds, and its CSV file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any, ClassVar, Literal

import numpy as np

from etdtheory import __version__
from etdtheory.algebra.arithmetic import Floats
from etdtheory.problem import PathLike, Problem, write_csv
from etdtheory.result import Record, Result, plain
from etdtheory.status import with_status_line

GROWTH = 1e6
"""A run has diverged if its `area` or `final` is this many times the problem's own scale."""


@dataclass(frozen=True, eq=False)
class Score(Record, Mapping[str, Any]):
    """How one setting did. Read it as `row.area` or as `row["area"]`.

    Attributes:
        entry: The position of its algorithm in the list that was compared.
        algorithm, lambda_, stepsize: The setting. As a key, `lambda_` is "lambda".
        area: The error in the d∘i-norm, averaged over the steps and the runs.
        final: The same over the last 1% of the steps. Both are infinite if a run diverged.
        area_standard_error, final_standard_error: None if a run diverged, or there is only one.
        diverged: How many of the runs diverged.
    """

    json_keys = """entry algorithm lambda=lambda_ stepsize area area_standard_error final
        final_standard_error diverged"""

    entry: int
    algorithm: str
    lambda_: float | list[float] | None
    stepsize: float | str
    area: float
    area_standard_error: float | None
    final: float
    final_standard_error: float | None
    diverged: int

    def __getitem__(self, key: str) -> Any:
        if key not in self._keys:
            raise KeyError(key)
        return getattr(self, "lambda_" if key == "lambda" else key)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __eq__(self, other: object) -> bool:
        """As a mapping's, which could not compare arrays."""
        return isinstance(other, Mapping) and plain(dict(self)) == plain(dict(other))

    @property
    def _keys(self) -> list[str]:
        return [entry.partition("=")[0] for entry in self.json_keys.split()]


@dataclass(frozen=True, eq=False)
class Best(Score):
    """An algorithm's best setting, with the figures of a `Score` measured again on fresh runs.

    If all its settings diverged, those figures stay as the first runs gave them.

    Attributes:
        first_area: Its area on the runs that chose it, which is biased low.
        gap, gap_interval: How far its area is above the leader's, and the paired confidence
            interval of that. None where a run diverged, and the interval is None for one run.
        solution_error: The error at this setting's own θ*, averaged over the draws of features.
            None for a learner of your own, or where θ* is not known.
        unstable: The share of those draws in which the mean ODE is proven not to be stable.
        infinite_variance: Whether its eligibility trace is proven to have infinite variance, with
            the first fresh run's features. It is not decided for gradient methods or your learner.
        edge: "smallest" or "largest" if the stepsize is at that end of a grid of several.
        areas: Each fresh run's area.
        curve, curve_standard_error: The mean error up to each of the comparison's `curve_steps`,
            since the one before.
    """

    json_keys = f"""{Score.json_keys} first_area gap gap_interval solution_error unstable edge
        infinite_variance relapsed areas curve curve_standard_error"""

    first_area: float
    gap: float | None
    gap_interval: tuple[float, float] | None
    solution_error: float | None
    unstable: float
    infinite_variance: bool
    edge: Literal["smallest", "largest"] | None
    areas: Floats = field(repr=False)
    curve: Floats = field(repr=False)
    curve_standard_error: Floats | None = field(repr=False)

    @property
    def relapsed(self) -> bool:
        """Whether the fresh runs more than doubled its area, or diverged where the first held."""
        return self.area > 2 * self.first_area

    @property
    def is_behind(self) -> bool:
        """Whether the runs show that the leader does better."""
        return self.diverged > 0 or (self.gap_interval is not None and self.gap_interval[0] > 0)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Algorithms, values of λ and stepsizes, all run on the same trajectories.

    Attributes:
        algorithms: A name for each algorithm that was listed.
        table: A `Score` for each setting.
        best: A `Best` for each algorithm, in the order of `algorithms`.
        start_error: The error of θ₀, averaged over the fresh runs.
        every: The error was measured once in so many steps.
        features: "fixed" for the problem's own, "given" for a list, or "drawn" for a function.
        confidence: With this chance, all the intervals hold together.

    >>> import etdtheory as etd
    >>> etd.compare(etd.load("collision"), algorithm="td", stepsize=0.01, steps=100, runs=4)
    <Comparison of td: 3 settings, 4 × 100 steps>
    """

    view: ClassVar[str] = "comparison"
    json_keys = """problem=problem.name algorithms steps runs seed radius every features
        confidence start_error leader=leader.entry curve_steps best table"""

    problem: Problem
    algorithms: list[str]
    steps: int
    runs: int
    seed: int
    radius: float | None
    every: int
    features: Literal["fixed", "given", "drawn"]
    confidence: float
    start_error: float
    curve_steps: np.ndarray
    table: list[Score]
    best: list[Best]
    notes: tuple[str, ...]

    @property
    def leader(self) -> Best | None:
        """The one of `best` with the least area, or None if all of them diverged."""
        least = min(self.best, key=lambda each: each.area)
        return least if least.area < inf else None

    @with_status_line
    def save(self, path: PathLike) -> None:
        """Write a tidy .csv file, with a row for each setting."""
        write_csv(path, self._csv_rows())

    def _csv_rows(self) -> Iterator[list[Any]]:
        shared = {"steps": self.steps, "runs": self.runs, "seed": self.seed, "radius": self.radius}
        source = {"problem": self.problem.name, "version": __version__}
        yield (columns := [*self.table[0], "best", *_of_fresh_runs(self.best[0]), *shared, *source])
        for row in self.table:
            best, cells = self.best[row.entry], row.to_dict() | shared | source
            chosen = all(row[key] == best[key] for key in ("algorithm", "lambda", "stepsize"))
            cells |= {"best": int(chosen)} | (_of_fresh_runs(best) if chosen else {})
            if isinstance(row.lambda_, list):
                cells["lambda"] = " ".join(map(repr, row.lambda_))
            yield [cells.get(name) for name in columns]

    def __repr__(self) -> str:
        size = f"{len(self.table):,} settings, {self.runs:,} × {self.steps:,} steps"
        return f"<Comparison of {', '.join(self.algorithms)}: {size}>"


def _of_fresh_runs(best: Best) -> dict[str, Any]:
    data, (low, high) = best.to_dict(), best.gap_interval or (None, None)
    again = "area", "area_standard_error", "final", "final_standard_error", "diverged"
    cells = {f"fresh_{name}": data[name] for name in again}
    cells |= {"gap": best.gap, "gap_low": low, "gap_high": high}
    return cells | {"solution_error": best.solution_error}
