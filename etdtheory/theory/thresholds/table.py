"""`radius_table`: the thresholds over a grid of λ, γ, parameters and algorithms."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, fields
from itertools import product
from math import prod
from typing import Any, ClassVar

from flint import fmpq

from etdtheory.algorithms import Algorithm, AlgorithmLike, read_algorithm, weights_of
from etdtheory.algorithms.reading import split_algorithms
from etdtheory.answer import YES, Answer
from etdtheory.errors import ProblemError
from etdtheory.problem import PathLike, Problem, read_exact, write_csv
from etdtheory.problem.messages import nearest, shown, unexpected
from etdtheory.problem.rates import require_problem
from etdtheory.result import Progress, Record, Result, plain
from etdtheory.status import with_status_line
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.parametric.family import RATES, SPELLINGS
from etdtheory.theory.radii import Radii
from etdtheory.theory.solution import Answers

MOST_ROWS = 10_000
_OWN_KEYS = {"algorithm", "radius", "c", "assumptions_hold", "definite", "stable", "why_no_radius"}
_RADII = [each.name for each in fields(Radii)]


@dataclass(frozen=True, eq=False)
class Row(Record):
    """What is kept of one analysis."""

    settings: Mapping[str, fmpq | None]
    """By name. An option that this row's algorithm lacks is None."""
    algorithm: Algorithm
    """As it was given, before any of the settings."""
    radius: Radii
    c: float | None
    assumption_2_1: Answer
    answers: Answers
    why_no_radius: Mapping[str, str]

    def _given(self) -> dict[str, Any]:
        """A parameter with the name of another key or column is set apart from that."""
        taken = _OWN_KEYS.union(_RADII)
        return {"algorithm": str(self.algorithm)} | {
            f"parameter_{name}" if name in taken else name: None if x is None else float(x)
            for name, x in self.settings.items()
        }

    def to_dict(self) -> dict[str, Any]:
        verdicts = {
            "assumptions_hold": self.assumption_2_1 & self.answers.full_rank,
            "definite": self.answers.definite_on_span,
            "stable": self.answers.stable_on_span,
        }
        found = {"radius": self.radius, "c": self.c, **verdicts}
        return self._given() | plain(found | {"why_no_radius": self.why_no_radius})

    def cells(self) -> dict[str, Any]:
        """The columns of a CSV file."""
        return self._given() | vars(self.radius) | {"c": self.c}


@dataclass(frozen=True, eq=False, repr=False)
class RadiusTable(Result):
    """The radii of one problem, with a row for each setting. `radius_table` gives it.

    Example:
        >>> import etdtheory as etd
        >>> table = etd.radius_table(etd.load("five-state"), {"lambda": [0, 0.5]})
        >>> [row.radius.recommended for row in table.rows]
        [10.0, 10.0]
    """

    view: ClassVar[str] = "radius_table"
    json_keys = "problem.name over rows notes"

    problem: Problem
    over: tuple[str, ...]
    """The names of the numbers that vary."""
    rows: tuple[Row, ...]
    notes: tuple[str, ...]

    def save(self, path: PathLike) -> None:
        """Write the table to `path`, a .csv file. Its bounds are safe as they are written."""
        write_csv(path, [self.rows[0].cells(), *(row.cells().values() for row in self.rows)])

    def __repr__(self) -> str:
        return f"<RadiusTable of {self.problem.name!r}: {len(self.rows)} rows>"


@with_status_line
def radius_table(
    problem: Problem,
    over: Mapping[str, Iterable[Any]] | None = None,
    algorithm: AlgorithmLike | Iterable[AlgorithmLike] = "etd",
    beta: Any = None,
    arithmetic: str = "auto",
    progress: Progress | None = None,
) -> RadiusTable:
    """Find the radii at every combination of some values and algorithms.

    Args:
        problem: The problem.
        over: Lists of numbers by name: gamma, lambda, a parameter, or an algorithm's number such as
            beta. An algorithm that has no such number gets one row for all of its values.
        algorithm: One algorithm, or a list of them.
        beta, arithmetic: As for `analyze`.
        progress: Is called with the rows done and the rows in all.

    Example:
        >>> import etdtheory as etd
        >>> table = etd.radius_table(etd.load("two-state"), {"gamma": [0.5, 0.9]}, ["etd", "td"])
        >>> [row.radius.lemma for row in table.rows]
        [0.0, 0.0, 0.0, None]
    """
    require_problem(problem)
    algorithms = _algorithms(algorithm, beta)
    grid = _grid(problem, algorithms, {} if over is None else over)
    if (size := len(algorithms) * prod(map(len, grid.values()))) > MOST_ROWS:
        raise ProblemError(f"over: that makes {size:,} rows, expected {MOST_ROWS:,} at most.")
    cases = [(each, x) for each in algorithms for x in _settings(problem, each, grid)]
    _refuse_bad_values(problem, algorithms, grid)

    rows, notes = [], dict.fromkeys(_flattened_rates(problem, grid))
    for each, settings in cases:
        found = analyze(*_applied(problem, each, settings), arithmetic=arithmetic)
        rows.append(_row(found, each, settings))
        notes |= dict.fromkeys((*found.notes, *found.undecided))
        if progress:
            progress(len(rows), len(cases))
    return RadiusTable(problem, tuple(grid), tuple(rows), tuple(notes))


def _row(found: Analysis, algorithm: Algorithm, settings: Mapping[str, fmpq | None]) -> Row:
    holds = found.assumptions.answer_2_1
    # Without coverage the formulas still give radii, but runs do not follow them. A copy has only
    # the numbers, so the row does not keep the whole model.
    radius, c = (copy(found.radius), found.c) if holds is YES else (Radii(), None)
    return Row(settings, algorithm, radius, c, holds, found.answers, found.why_no_radius)


def _algorithms(given: Any, beta: Any) -> list[Algorithm]:
    if isinstance(given, str):
        given = split_algorithms(given)
    several = isinstance(given, Iterable) and not isinstance(given, Mapping)
    listed = list(given) if several else [given]
    if not listed:
        raise unexpected("algorithm", given, "at least one algorithm")
    algorithms = [read_algorithm(each, beta) for each in listed]
    for each in algorithms:
        each.refuse_gradient("radius")
    return algorithms


def _names(problem: Problem, algorithm: Algorithm) -> list[str]:
    """Of the numbers that can vary."""
    options = (each.name for each in algorithm.definition.options if each.kind != "flag")
    return [*problem.parameters, "gamma", "lambda", *options]


def _grid(problem: Problem, algorithms: list[Algorithm], over: Any) -> dict[str, list[fmpq]]:
    if not isinstance(over, Mapping):
        raise unexpected("over", over, 'lists by name, as in {"lambda": [0, 0.5]}')
    known, grid = [name for each in algorithms for name in _names(problem, each)], {}
    for given, values in over.items():
        name = given if given in known else SPELLINGS.get(str(given).lower(), str(given).lower())
        if name not in known:
            raise ProblemError(f"over: there is no number {shown(given)}. {nearest(name, known)}")
        if name in grid:
            raise ProblemError(f"over: got {name} twice, expected one list of its values.")
        several = isinstance(values, Iterable) and not isinstance(values, str)
        grid[name] = [read_exact(name, value) for value in (values if several else [values])]
        if not grid[name]:
            raise unexpected(name, values, "at least one value")
        if name not in problem.parameters and any(name in each.options for each in algorithms):
            raise ProblemError(f"{name} cannot both be given and vary. Leave out its one value.")
    return grid


def _refuse_bad_values(
    problem: Problem, algorithms: list[Algorithm], grid: Mapping[str, list[fmpq]]
) -> None:
    """This comes before any work is spent. A rate is valid between any two valid values."""
    for name, values in grid.items():
        is_rate = name in RATES and name not in problem.parameters
        for each, value in product(algorithms, (min(values), max(values)) if is_rate else values):
            if name in _names(problem, each):
                weights_of(*_applied(problem, each, {name: value}))


def _settings(
    problem: Problem, algorithm: Algorithm, grid: Mapping[str, list[fmpq]]
) -> Iterator[dict[str, fmpq | None]]:
    names = _names(problem, algorithm)
    lists: list[Any] = [values if name in names else [None] for name, values in grid.items()]
    return (dict(zip(grid, values, strict=True)) for values in product(*lists))


def _applied(
    problem: Problem, algorithm: Algorithm, settings: Mapping[str, fmpq | None]
) -> tuple[Problem, Algorithm]:
    given = {name: str(value) for name, value in settings.items() if value is not None}
    parameters = {name: given.pop(name) for name in problem.parameters if name in given}
    keys: dict[str, Any] = {name: given.pop(name) for name in ("gamma", "lambda") if name in given}
    keys |= {"parameters": parameters} if parameters else {}
    return problem.replace(**keys) if keys else problem, algorithm.replace(**given)


def _flattened_rates(problem: Problem, grid: Mapping[str, Any]) -> Iterator[str]:
    for name, rate in (("gamma", problem.gamma), ("lambda", problem.lambda_)):
        if name in grid and name not in problem.parameters and rate[: problem.end].classes().any():
            yield f"{RATES[name]} differed between states, and is one number in all of them here."
