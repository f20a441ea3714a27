from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from etdtheory.algorithms import Algorithm, split_algorithms
from etdtheory.cli.loading import (
    Behavior,
    Changes,
    EnvArguments,
    Features,
    Target,
    assignments,
    load_problem,
    names_a_file,
)
from etdtheory.cli.method import Arithmetic, Beta
from etdtheory.cli.options import option, output_file
from etdtheory.cli.output import Output, progress_bar
from etdtheory.cli.own_code import typed_algorithm
from etdtheory.display import describe, latex
from etdtheory.errors import ProblemError
from etdtheory.problem import read_matrix, read_table, read_value
from etdtheory.problem.messages import unexpected
from etdtheory.theory.thresholds.logged import SafeRadius, safe_radius
from etdtheory.theory.thresholds.table import radius_table

Source = Annotated[
    str | None,
    typer.Argument(metavar="[PROBLEM]", help="As for `check`. With --log there is none."),
]
Over = Annotated[
    list[str] | None,
    option(
        "--over",
        "NAME=A,B,…",
        "Values of lambda, gamma, a parameter, algorithm, or an algorithm's number such as beta. "
        "May be repeated.",
    ),
]
Algorithms = Annotated[
    list[str] | None,
    option("--algorithm", "NAME,…", "One or more of those listed below. [default: etd]"),
]
Log = Annotated[
    str | None,
    option("--log", "FILE", "The behavior's features, a row a step, as .npy, .npz, .csv or .json."),
]
RewardBound = Annotated[
    float | None,
    option("--reward-bound", "R", "With --log: no expected reward is larger in size."),
]
Latex = Annotated[bool, typer.Option("--latex", help="Print a table, as a LaTeX document.")]
Save = Annotated[
    Path | None,
    option("--save", "FILE.csv", "Write the table.", callback=output_file("--save", ".csv")),
]


def command(
    output: Output,
    source: Source = None,
    over: Over = None,
    algorithm: Algorithms = None,
    beta: Beta = None,
    arithmetic: Arithmetic = "auto",
    as_latex: Latex = False,
    save: Save = None,
    log: Log = None,
    reward_bound: RewardBound = None,
    changes: Changes = None,
    target: Target = None,
    behavior: Behavior = None,
    features: Features = None,
    env_args: EnvArguments = None,
) -> None:
    """Tabulate the radius thresholds over a grid, or estimate one from logged features.

    With --log there is no model. Give --reward-bound, --set gamma=G, and for an interest that
    varies --set interest=FILE.
    """
    if as_latex and output.as_json:
        raise ProblemError("got both --latex and --json, expected one of them.")
    if log is not None:
        if any([source, over, save, target, behavior, features, env_args]):
            raise ProblemError(
                "--log needs no model and makes no grid. Leave out PROBLEM, --over, --save and the "
                "options that load a problem."
            )
        for each in _algorithms(algorithm or []):
            if beta is not None or not each.is_plain_etd:
                given = each.replace(beta=beta).label if each.is_plain_etd else each.label
                raise ProblemError(f"--log: that radius is for ETD(λ) alone, and not for {given}.")
        found = _from_log(log, assignments("--set", changes), reward_bound)
        output.show(found, latex=latex.render(describe(found)) if as_latex else None)
        return
    if source is None or reward_bound is not None:
        raise ProblemError("expected either a PROBLEM, or --log FILE with --reward-bound R.")

    grid = _grid(over or [], assignments("--set", changes))
    algorithms = _algorithms([*(algorithm or []), *grid.pop("algorithm", [])])
    others = target, behavior, features, env_args
    try:
        problem = load_problem(source, changes, *others)
    except ProblemError:
        if not grid.get("gamma"):
            raise
        # Gymnasium and some files give no γ, and then the grid's first stands in.
        problem = load_problem(source, [f"gamma={grid['gamma'][0]}", *(changes or [])], *others)
    with progress_bar("Analysing") as progress:
        table = radius_table(problem, grid, algorithms, beta, arithmetic, progress)
    writers = [partial(table.save, save)] if save else []
    output.show(table, *writers, latex=latex.render(describe(table)) if as_latex else None)


def _algorithms(texts: list[str]) -> list[Algorithm]:
    return [typed_algorithm(each) for text in texts or ["etd"] for each in split_algorithms(text)]


def _grid(over: list[str], fixed: dict[str, str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for given in over:
        name, _, text = (part.strip() for part in given.partition("="))
        if not (name and text):
            raise unexpected("--over", given, "a name and its values, as in lambda=0,0.5,0.9")
        if name in fixed or name in grid:
            raise ProblemError(f"got {name} twice among --over and --set, expected it once.")
        values = text if name == "algorithm" else read_value(name, text)
        grid[name] = values if isinstance(values, list) else [values]
    return grid


def _from_log(path: str, settings: dict[str, str], reward_bound: float | None) -> SafeRadius:
    given = {
        name.lower(): _numbers(text) if names_a_file(name, text) else read_value(name, text)
        for name, text in settings.items()
    }
    given.pop("lambda", None)  # The radius serves every λ.
    gamma, interest = given.pop("gamma", None), given.pop("interest", None)
    if given:
        raise unexpected("--set", min(given), "gamma or interest, as --log has no problem")
    if gamma is None or reward_bound is None:
        raise ProblemError("--log needs both --set gamma=G and --reward-bound R.")
    return safe_radius(_numbers(path), gamma, reward_bound, interest)


def _numbers(path: str) -> Any:
    """NumPy's files are taken as they are, which spares a copy and keeps a sparse one sparse."""
    return read_table(path) if path.lower().endswith((".npy", ".npz")) else read_matrix(path)
